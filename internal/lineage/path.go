package lineage

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/dates"
	"github.com/tideway-dev/tideway/internal/sqlparse/ranges"
)

// location is a path taken apart, so that each day does not make a new dataset.
type location struct {
	dataset Dataset
	rows    dates.Range
	slice   string
	// partition is its folders such as dt=2027-03-01/region=eu.
	partition string
}

var (
	// partitionFolders may be followed by files that have no name of their own.
	partitionFolders = regexp.MustCompile(`^(.+?)((?:/\w+=[^/]*)+)(?:/(?:(\*[^/]*)|((?:part|data)[-_]\d[^/]*))?)?$`)
	dateFolders      = regexp.MustCompile(`^(.+?)/(` + pathDate + `)(?:/(\d\d))?(?:/(?:\*[^/]*)?)?$`)
	dateInName       = regexp.MustCompile(`(?:^|[^\d])(` + pathDate + `)(?:$|[^\d])`)
	dateSeparators   = strings.NewReplacer("/", "", "-", "", "_", "")
	tableSchemes     = []string{
		"sqlite",
		"postgres",
		"mysql",
		"clickhouse",
		"trino",
		"mssql",
		"oracle",
		"hive",
		"kafka",
		"duckdb",
		"snowflake",
		"bigquery",
		"redshift",
	}
)

const pathDate = `20\d\d(?:/\d\d/|-\d\d-|_\d\d_|\d\d)\d\d`

// locate finds the dataset that a path is a part of. A date within a name becomes *, as in orders_*.csv.
func locate(d Dataset) location {
	if match := partitionFolders.FindStringSubmatch(d.Name); match != nil {
		at := inFolders(strings.Split(match[2][1:], "/"), match[4])
		at.dataset, at.partition = Dataset{d.Namespace, match[1]}, match[2][1:]
		return at
	}
	if scheme, _, _ := strings.Cut(d.Namespace, ":"); slices.Contains(tableSchemes, scheme) {
		return location{dataset: d}
	}
	if match := dateFolders.FindStringSubmatch(d.Name); match != nil && !dayOf(match[2]).Whole() {
		at := location{dataset: Dataset{d.Namespace, match[1]}, rows: dayOf(match[2])}
		if match[3] != "" {
			at.slice = "folder " + match[3]
		}
		return at
	}
	return withDateInName(d)
}

func dayOf(written string) dates.Range { return ranges.Literal(dateSeparators.Replace(written)) }

func withDateInName(d Dataset) location {
	at := location{dataset: d}
	for {
		match := dateInName.FindStringSubmatchIndex(at.dataset.Name)
		if match == nil {
			return at
		}
		name := at.dataset.Name
		day := dayOf(name[match[2]:match[3]])
		if day.Whole() || !at.rows.Whole() && !at.rows.Equal(day) {
			return location{dataset: d} // it is another number, or it has several dates
		}
		at.dataset.Name, at.rows = name[:match[2]]+"*"+name[match[3]:], day
	}
}

// inFolders reads folders such as dt=2027-03-01, or year=2027/month=03/day=01, and the name of a file in them.
func inFolders(folders []string, file string) (at location) {
	values := map[string]string{}
	for _, folder := range folders {
		key, value, _ := strings.Cut(folder, "=")
		values[strings.ToLower(key)] = value
	}
	twoDigits := func(n string) string { return strings.Repeat("0", max(2-len(n), 0)) + n }
	split := ranges.Literal(values["year"] + "-" + twoDigits(values["month"]) + "-" + twoDigits(values["day"]))
	at.rows = split
	var further []string
	for _, folder := range folders {
		key, value, _ := strings.Cut(folder, "=")
		key = strings.ToLower(key)
		switch day := ranges.Literal(value); {
		case !split.Whole() && (key == "year" || key == "month" || key == "day"), value == "*":
		case at.rows.Whole() && !day.Whole():
			at.rows = dates.Of(key, day.Spans...)
		default:
			further = append(further, key+" = '"+value+"'")
		}
	}
	if file != "" {
		further = append(further, "file "+file)
	}
	slices.Sort(further)
	at.slice = strings.Join(further, " and ")
	return at
}
