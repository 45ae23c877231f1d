name: warehouse
connections:
  dw: {url: "sqlite:warehouse.db"}
profiles:
  postgres:
    connections:
      dw: {url: "${secret:warehouse_url}"}
