name: sales
connections:
  warehouse: {url: "sqlite:warehouse.db"}
defaults: {connection: warehouse}
