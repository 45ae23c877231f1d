name: ingest
connections:
  shop: {url: "sqlite:shop.db"}
  dw: {url: "sqlite:warehouse.db"}
profiles:
  postgres:
    connections:
      dw: {url: "${secret:warehouse_url}"}
