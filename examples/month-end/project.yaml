name: finance
connections:
  books: {url: "sqlite:books.db"}
pools:
  books: 1 # SQLite takes one writer at a time
calendars:
  frankfurt: {weekdays: [mon, tue, wed, thu, fri], exclude_files: holidays.csv}
