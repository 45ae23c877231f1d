# What the pipelines in this folder share. The project takes the folder's name.
connections:
  warehouse: {url: "sqlite:warehouse.db"}
