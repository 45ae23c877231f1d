name: sales
connections:
  warehouse: {url: "sqlite:warehouse.db"}
