package runs

func runKey(id string) string { return "run/" + id }

func endKey(id string) string { return "end/" + id }

func logWrittenKey(id string) string { return "log/" + id }

func workerKey(id string) string { return "worker/" + id }
