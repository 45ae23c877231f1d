name: finance
connections:
  books: {url: "sqlite:books.db"}
pools:
  books: 1 # SQLite takes one writer at a time
defaults: {connection: books, pool: books}
calendars:
  frankfurt: {weekdays: [mon, tue, wed, thu, fri], exclude_files: holidays.csv}
