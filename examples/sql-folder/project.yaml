connections:
  dw: {url: "sqlite:dw.db"}
profiles:
  test:
    connections:
      dw: {url: "sqlite:test.db"}
