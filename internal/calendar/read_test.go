package calendar

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func TestReadCSV(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("日期\t名称\r\n2027年1月1日\t元旦\r\n2027年5月3日\t劳动节\r\n")
	require.NoError(t, err)
	for name, text := range map[string]string{
		"bare":             "2027-05-03\n2027-01-01\n2027-01-01",
		"old Mac":          "2027-01-01\r2027-05-03\r",
		"from Excel":       "\ufeffsep=;\r\nName;Date\r\nNew Year, observed;2027/1/1\r\n;\r\nMay Day;2027/5/3\r\n",
		"Unicode text":     utf16,
		"title":            "Holidays 2027,,\nExported:,2026-12-01,\n\n#,Date,Holiday\n1,20270101,New Year\n2,20270503,\"May\nDay\"\n",
		"comments":         "# closed\n2027-01-01 , New Year\n# 2027-02-01\n2027-05-03 , 5\" of snow\n",
		"month names":      "1 Jan 2027\n3-May-2027\n",
		"unquoted commas":  "Friday, January 1, 2027\nMay 3rd, 2027\n",
		"with times":       "2027-01-01 00:00:00\n2027-05-03T00:00:00Z\n",
		"dots":             "Datum;Name\n01.01.2027;Neujahr\n03.05.2027;Br\xfcckentag\n",
		"full width":       "２０２７／１／１，元旦\n2027年5月3日（周一），劳动节\n",
		"total":            "date,days\n2027-01-01,1\n2027-05-03,1\nTotal,2\n",
		"more dates":       "updated_at,date\n2026-12-01,2027-01-01\n2026-12-01,2027-05-03\n",
		"files end to end": "date,is_holiday\n2027-01-01,1\ndate,is_holiday\n2027-05-03,1\n",
	} {
		got, err := ReadDates("holidays.CSV", []byte(text))
		assert.NoError(t, err, name)
		assert.Equal(t, days("2027-01-01", "2027-05-03"), got, name)
	}

	got, err := ReadDates("h.csv", []byte("name,start_date,end_date\nSpring,02/28/2027,2027-03-01\nChristmas,25/12/2027,\n"))
	require.NoError(t, err)
	assert.Equal(t, days("2027-02-28", "2027-03-01", "2027-12-25"), got)
}

func TestRefusedCSV(t *testing.T) {
	for text, want := range map[string]string{
		"date\n2027-01-01\n\n01/02/2027\n":           `h.csv: row 4: "01/02/2027" is ambiguous`,
		"01/02/2027\n25/12/2027\n":                   `row 1: "01/02/2027" is ambiguous`,
		"date\n1-Jan-27\n":                           "row 2: \"1-Jan-27\" is ambiguous: its year has two digits",
		"2027-02-30\n2027-03-01\n":                   "row 1: \"2027-02-30\" is not a date: there is no such day",
		"2027-01-O1\n2027-03-01\n":                   `row 1: "2027-01-O1" is not a date`,
		"date,name\nTBD,Easter\n2027-05-03,May\n":    `row 2: "TBD" is not a date`,
		"2027-01-01,New Year\n,Easter\n":             `row 2: "" is not a date`,
		"2027-01-01,\"New Year\n2027-05-03,May\n":    "row 1: a quote is not closed",
		"date,observed\n2027-12-25,2027-12-27\n":     "columns 1 and 2 both hold dates",
		"from,to\n2027-01-02,2027-01-01\n":           "row 2: it ends on 2027-01-01",
		"from,to\n2027-01-02,9999-12-31\n":           "at most 100000 days",
		"cal_date,is_open\n20270101,0\n20270104,1\n": `row 3: column "is_open" marks days of two kinds`,
		"date,name\n":                                "found no dates",
		"2027\xc4\xea1\xd4\xc21\xc8\xd5":             "not UTF-8",
	} {
		_, err := ReadDates("h.csv", []byte(text))
		assert.ErrorContains(t, err, want)
	}
	_, err := ReadDates("h.xlsx", nil)
	assert.ErrorContains(t, err, "must be CSV")
}

// iCalendar returns a file of events, whose lines are separated by "|".
func iCalendar(properties string, events ...string) []byte {
	text := "BEGIN:VCALENDAR|VERSION:2.0|" + properties
	for _, event := range events {
		text += "BEGIN:VEVENT|UID:one|SUMMARY:Closed|" + event + "|END:VEVENT|"
	}
	return []byte(strings.ReplaceAll(text+"END:VCALENDAR|", "|", "\r\n"))
}

func TestReadICalendar(t *testing.T) {
	for name, c := range map[string]struct {
		file []byte
		want []Date
	}{
		"all day":   {iCalendar("", "DTSTART;VALUE=DATE:20270101", "DTSTART:20270503|DTEND:20270503"), days("2027-01-01", "2027-05-03")},
		"folded":    {iCalendar("", "DTSTART;VALUE=DA| TE:2027|\t0101|DTEND;VALUE=DATE:20270103"), days("2027-01-01", "2027-01-02")},
		"spaces":    {iCalendar("", "DTSTART:20270101 |END:VEVENT |BEGIN:VEVENT\t|DTSTART:20270102"), days("2027-01-01", "2027-01-02")},
		"duration":  {iCalendar("", "DTSTART;VALUE=DATE:20270101|DURATION:P2D"), days("2027-01-01", "2027-01-02")},
		"cancelled": {iCalendar("", "DTSTART:20270101", "DTSTART:20270102|STATUS:CANCELLED"), days("2027-01-01")},
		"Outlook":   {iCalendar("", `DTSTART;TZID="China Standard Time":20270101T000000|DTEND;TZID="China Standard Time":20270102T000000`), days("2027-01-01")},
		"in UTC":    {iCalendar("X-WR-TIMEZONE:Asia/Shanghai|", "DTSTART:20261231T160000Z|DTEND:20270101T160000Z"), days("2027-01-01")},
		"yearly": {
			iCalendar("", "DTSTART:20271125|DTEND:20271127|RRULE:FREQ=YEARLY;BYMONTH=11;BYDAY=4TH;UNTIL=20291122|EXDATE;VALUE=DATE:20281123"),
			days("2027-11-25", "2027-11-26", "2029-11-22", "2029-11-23"),
		},
		"moved": {
			iCalendar("", "DTSTART:20271225|RRULE:FREQ=YEARLY;COUNT=2|RDATE:20300101,20310101", "RECURRENCE-ID:20271225|DTSTART:20271227"),
			days("2027-12-27", "2028-12-25", "2030-01-01", "2031-01-01"),
		},
		"for ever": {iCalendar("", "DTSTART:20980704|RRULE:FREQ=YEARLY"), days("2098-07-04", "2099-07-04")},
	} {
		got, err := ReadDates("h.ics", c.file)
		assert.NoError(t, err, name)
		assert.Equal(t, c.want, got, name)
	}
}

func TestRefusedICalendar(t *testing.T) {
	whole := iCalendar("", "DTSTART:20270101")
	for want, file := range map[string][]byte{
		`h.ics: event 2 ("Closed"): DTSTART: "20270230"`: iCalendar("", "DTSTART:20270101", "DTSTART:20270230"),
		"ends before it starts":                          iCalendar("", "DTSTART:20270102|DTEND:20270101"),
		"days are ambiguous":                             iCalendar("", "DTSTART:20261231T160000Z|DTEND:20270101T160000Z"),
		"more often than daily":                          iCalendar("", "DTSTART:20270101|RRULE:FREQ=SECONDLY"),
		"RRULE":                                          iCalendar("", "DTSTART:20270101|RRULE:FREQ=OFTEN"),
		"found no events":                                iCalendar(""),
		"ends before END:VCALENDAR":                      whole[:len(whole)-len("END:VCALENDAR\r\n")],
		"not valid iCalendar":                            []byte("<html>"),
	} {
		_, err := ReadDates("h.ics", file)
		assert.ErrorContains(t, err, want)
	}
}
