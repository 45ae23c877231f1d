package api

// MemoResult is the key under which an attempt of a debug run leaves a QueryResult, as JSON.
const MemoResult = "result"

// QueryResult is the start of what a query gave, as masked text.
type QueryResult struct {
	Columns []string      `json:"columns,omitempty"`
	Rows    [][]QueryCell `json:"rows,omitempty"`
	Count   int64         `json:"count" doc:"All the rows that the query gave."`
}

// QueryCell is one value of a QueryResult.
type QueryCell struct {
	Text string `json:"text,omitempty"`
	Null bool   `json:"null,omitempty"`
}
