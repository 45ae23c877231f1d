package warehouses

// Every table has the columns day, h, k and v. In a script, {t} is the model's table, {a} and {b} are tables
// that keep their history, and {s} is one that holds only the present. The SQL runs on SQLite and on PostgreSQL.

// holds says how a kind's table can be read.
type holds int

const (
	history holds = iota
	present
	nothing
)

// kind is a way to build a table.
type kind struct {
	name  string
	holds holds
	// pipelines are its tasks' scripts. Each task needs the one before.
	pipelines [][]string
	// setup is run once in the database, and takes the place of its table.
	setup string
	// hours are those of a sub-daily schedule, and weekly runs it only on Sundays.
	hours  []int
	weekly bool
	// lossy says that a repair may have to hold it back, or what is made from it.
	lossy bool
	// late runs it after every other pipeline of the day.
	late bool
	// shape is set where it takes more of a pipeline than SQL tasks.
	shape shape
}

type shape int

const (
	plain shape = iota
	called
	fannedOut
	passesOutput
)

const (
	today      = "'${date}'"
	dayOfMonth = "CAST(substr('${date}', 9, 2) AS INTEGER)"
	clearToday = "DELETE FROM {t} WHERE day = " + today + "; "
	insert     = "INSERT INTO {t} (day, k, v) "
	fillToday  = clearToday + insert
	refill     = "DELETE FROM {t}; " + insert
	totals     = "SELECT " + today + ", k, sum(v) FROM {a} WHERE day <= " + today + " GROUP BY k"
	ofToday    = "SELECT day, k, sum(v) AS v FROM {a} WHERE day = " + today + " GROUP BY day, k"
)

func one(scripts ...string) [][]string { return [][]string{scripts} }

var daily = kind{name: "daily", pipelines: one(fillToday + "SELECT day, k, v * 2 + 1 FROM {a} WHERE day = " + today)}

var kinds = []kind{
	daily,
	{name: "lagged", pipelines: one(fillToday + "SELECT " + today + ", k, v FROM {a} WHERE day = '${date|days=-1}'")},
	{name: "behind", lossy: true, pipelines: one(
		"DELETE FROM {t} WHERE day = '${date|days=-1}'; " + insert + "SELECT day, k, v + 2 FROM {a} WHERE day = '${date|days=-1}'",
	)},
	{name: "rolling", pipelines: one(
		fillToday + "SELECT " + today + ", k, sum(v) FROM {a} WHERE day BETWEEN '${date|days=-2}' AND " + today + " GROUP BY k",
	)},
	{name: "running", pipelines: one(fillToday + "SELECT s.day, s.k, s.v + coalesce(p.v, 0) FROM (" + ofToday +
		") s LEFT JOIN {t} p ON p.k = s.k AND p.day = '${date|days=-1}'")},
	{name: "todate", pipelines: one(fillToday + totals)},
	{name: "joined", pipelines: one(
		fillToday + "SELECT x.day, x.k, x.v + coalesce(y.v, 0) FROM {a} x LEFT JOIN {b} y ON y.k = x.k AND y.day = x.day WHERE x.day = " + today,
	)},
	{name: "weekly", weekly: true, pipelines: one(
		fillToday + "SELECT " + today + ", k, sum(v) FROM {a} WHERE day > '${date|days=-7}' AND day <= " + today + " GROUP BY k",
	)},
	{name: "byfunction", pipelines: one(fillToday + "SELECT day, k, v + 3 FROM {a} WHERE substr(day, 1, 10) = " + today)},
	{name: "window", pipelines: one(fillToday +
		"SELECT day, k, v FROM (SELECT day, k, sum(v) OVER (PARTITION BY k ORDER BY day) AS v FROM {a}) w WHERE day = " + today)},
	{name: "trailing", pipelines: one("DELETE FROM {t} WHERE day BETWEEN '${date|days=-2}' AND " + today + "; " + insert +
		"SELECT day, k, v + " + dayOfMonth + " FROM {a} WHERE day BETWEEN '${date|days=-2}' AND " + today)},
	{name: "openended", pipelines: one(
		"DELETE FROM {t} WHERE day >= '${date|days=-1}'; " + insert + "SELECT day, k, v + 4 FROM {a} WHERE day >= '${date|days=-1}'",
	)},
	{name: "staged", pipelines: one(
		"DELETE FROM {t}_work; INSERT INTO {t}_work (day, k, v) "+ofToday,
		fillToday+"SELECT "+today+", k, v + 5 FROM {t}_work",
	)},
	{name: "sharedstage", pipelines: one(
		"DELETE FROM work; INSERT INTO work (day, k, v) "+ofToday,
		fillToday+"SELECT "+today+", k, v + 6 FROM work",
	)},
	{name: "ownstage", pipelines: one(
		"DELETE FROM {t}_work; INSERT INTO {t}_work (day, k, v) " + ofToday + "; " + fillToday + "SELECT " + today + ", k, v FROM {t}_work",
	)},
	{name: "clearfill", pipelines: one(clearToday, insert+ofToday)},
	{name: "regions", pipelines: [][]string{
		{"DELETE FROM {t} WHERE day = " + today + " AND k = 0; " + insert + "SELECT day, k, v FROM {a} WHERE k = 0 AND day = " + today},
		{"DELETE FROM {t} WHERE day = " + today + " AND k > 0; " + insert + "SELECT day, k, v FROM {b} WHERE k > 0 AND day = " + today},
	}},
	{name: "enriched", pipelines: [][]string{
		{fillToday + ofToday},
		{"UPDATE {t} SET h = (SELECT coalesce(sum(v), 0) FROM {b} x WHERE x.k = {t}.k AND x.day = " + today + ") WHERE day = " + today},
	}},
	{name: "upsert", setup: "CREATE TABLE {t} " + columns + "; CREATE UNIQUE INDEX {t}_key ON {t} (day, k)", pipelines: one(
		insert + ofToday + " ON CONFLICT (day, k) DO UPDATE SET v = excluded.v",
	)},
	{name: "hourly", hours: []int{1, 9, 17}, pipelines: one("DELETE FROM {t} WHERE day = " + today + " AND h = '$[HH]'; " +
		"INSERT INTO {t} (day, h, k, v) SELECT " + today + ", CAST('$[HH]' AS INTEGER), k, v FROM {a} WHERE day = '${date|days=-1}'")},
	{name: "intraday", hours: []int{3, 15}, pipelines: one(
		fillToday + "SELECT " + today + ", k, v + CAST('$[HH]' AS INTEGER) FROM {a} WHERE day = '${date|days=-1}'",
	)},
	{name: "expiring", pipelines: one(fillToday+ofToday, "DELETE FROM {t} WHERE day < '${date|days=-3}'")},
	{name: "refreshed", pipelines: one("DROP TABLE {t}; CREATE TABLE {t} AS SELECT day, h, k, v + 8 AS v FROM {a}")},
	{name: "view", setup: "CREATE VIEW {t} AS SELECT day, h, k, v + 100 AS v FROM {a}"},

	{name: "snapshot", holds: present, pipelines: one(refill + totals)},
	{name: "swapped", holds: present, pipelines: one(
		"CREATE TABLE {t}_new " + columns + "; INSERT INTO {t}_new (day, k, v) " + totals + "; DROP TABLE {t}; ALTER TABLE {t}_new RENAME TO {t}",
	)},
	{name: "evening", holds: present, late: true, pipelines: one(refill + totals)},
	{name: "latest", holds: nothing, setup: "CREATE TABLE {t} " + columns + "; CREATE UNIQUE INDEX {t}_key ON {t} (k)", pipelines: one(
		insert + ofToday + " ON CONFLICT (k) DO UPDATE SET day = excluded.day, v = excluded.v",
	)},
	{name: "kept", pipelines: one(fillToday + "SELECT " + today + ", k, v FROM {s}")},
	{name: "looksup", pipelines: one(
		fillToday + "SELECT x.day, x.k, x.v + coalesce(d.v, 0) FROM {a} x LEFT JOIN {s} d ON d.k = x.k WHERE x.day = " + today,
	)},

	{name: "called", shape: called, pipelines: one(fillToday + ofToday)},
	{name: "fanned", shape: fannedOut, pipelines: one(fillToday + ofToday)},
	{name: "passed", shape: passesOutput, pipelines: one(
		"SELECT coalesce(sum(v), 0) AS total FROM {a} WHERE day = "+today,
		fillToday+"VALUES ("+today+", 0, ${t0:total})",
	)},

	{name: "appended", lossy: true, pipelines: one(insert + ofToday)},
	{
		name:  "counted",
		lossy: true,
		holds: nothing,
		setup: "CREATE TABLE {t} " + columns + "; INSERT INTO {t} VALUES ('', 0, 0, 0)",
		pipelines: one(
			"UPDATE {t} SET v = v + (SELECT coalesce(sum(v), 0) FROM {a} WHERE day = " + today + ")",
		),
	},
	{name: "incremental", lossy: true, pipelines: one(
		insert + "SELECT day, k, v FROM {a} WHERE day > (SELECT coalesce(max(day), '') FROM {t})",
	)},
	{name: "unfiltered", lossy: true, pipelines: one(fillToday + "SELECT " + today + ", k, sum(v) FROM {a} GROUP BY k")},
}
