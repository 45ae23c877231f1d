package calendar

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

var daysOff = Selection{DaysOff: true}

func TestReadCSV(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("日期\t名称\r\n2027年1月1日\t元旦\r\n2027年5月3日\t劳动节\r\n")
	require.NoError(t, err)
	for name, text := range map[string]string{
		"bare":             "2027-05-03\n2027-01-01\n2027-01-01",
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
		got, err := ReadDates("holidays.CSV", []byte(text), daysOff)
		assert.NoError(t, err, name)
		assert.Equal(t, days("2027-01-01", "2027-05-03"), got, name)
	}

	got, err := ReadDates("h.csv", []byte("name,start_date,end_date\nSpring,02/28/2027,2027-03-01\nChristmas,25/12/2027,\n"), daysOff)
	require.NoError(t, err)
	assert.Equal(t, days("2027-02-28", "2027-03-01", "2027-12-25"), got)
}

func TestRefusedCSV(t *testing.T) {
	for text, want := range map[string]string{
		"date\n2027-01-01\n\n01/02/2027\n":                           `h.csv: row 4: "01/02/2027" is ambiguous`,
		"01/02/2027\n25/12/2027\n":                                   `row 1: "01/02/2027" is ambiguous`,
		"date\n1-Jan-27\n":                                           "row 2: \"1-Jan-27\" is ambiguous: its year has two digits",
		"2027-02-30\n2027-03-01\n":                                   "row 1: \"2027-02-30\" is not a date: there is no such day",
		"2027-01-O1\n2027-03-01\n":                                   `row 1: "2027-01-O1" is not a date`,
		"date,name\nTBD,Easter\n2027-05-03,May\n":                    `row 2: "TBD" is not a date`,
		"2027-01-01,New Year\n,Easter\n":                             `row 2: "" is not a date`,
		"2027-01-01,\"New Year\n2027-05-03,May\n":                    "row 1: a quote is not closed",
		"date,observed\n2027-12-25,2027-12-27\n":                     "columns 1 and 2 both hold dates",
		"from,to\n2027-01-02,2027-01-01\n":                           "row 2: it ends on 2027-01-01",
		"from,to\n2027-01-02,9999-12-31\n":                           "at most 100000 days",
		"cal_date,is_open\n20270101,0\n20270104,1\n":                 `row 3: "1" under "is_open" may not be a day off`,
		"date,name\n":                                                "found no dates",
		"2027-01-04,\xb7\xc5\xbc\xd9\n2027-01-09,\xb2\xb9\xb0\xe0\n": "line 1 cannot be read, as the file is not UTF-8",
		"2027\xc4\xea1\xd4\xc24\xc8\xd5\n2027/1/6\n":                 "not UTF-8",
		"2027-01-04,\x8bx\n2027-01-09,\x8fo\x8b\xce\n":               "line 2 cannot be read",
		"2027-01-04,No\xebl\n2027-01-09,jour ouvr\xe9\n":             "may not be a day off",
		"2027-01-04,Shutdown\n2027-01-05,Office reopens\n":           "may not be a day off",
		"2027-01-04,Shutdown\n2027-01-05,Jubilee (cancelled)\n":      "may not be a day off",
		"2027\xc4\xea1\xd4\xc21\xc8\xd5":                             "not UTF-8",
	} {
		_, err := ReadDates("h.csv", []byte(text), daysOff)
		assert.ErrorContains(t, err, want)
	}
	_, err := ReadDates("h.xlsx", nil, daysOff)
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
		got, err := ReadDates("h.ics", c.file, daysOff)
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
		_, err := ReadDates("h.ics", file, daysOff)
		assert.ErrorContains(t, err, want)
	}
}

func TestRangesAndNotes(t *testing.T) {
	for _, text := range []string{
		"2027-02-12 to 2027-02-13\n2027-02-15\n",
		"2027-02-12..2027-02-13 Spring\n2027-02-15 # Closed\n",
		"2027年2月12日至2027年2月13日;春节\n2027-02-15;调休放假\n",
		"2027-02-12 (Spring)\n2027-02-13\n2027-02-15: Labour Day\n",
		"#1,2027-02-12\n#2,2027-02-13\n#3,2027-02-15\n",
		"Subject,Start Date,Start Time,End Date,End Time,Reminder on/off\nA,2027-02-12,12:00:00 AM,2027-02-14,12:00:00 AM,True\nB,2027-02-15,00:00,2027-02-16,00:00,False\n",
		"start,end\n2027-02-12 00:00:00,2027-02-13 00:00:00\n2027-02-15 00:00:00,2027-02-15 00:00:00\n",
		"Closures as of 2026-12-01\nstart,end (exclusive)\n2027-02-12,2027-02-14\n2027-02-15,2027-02-16\n",
		"date,type\n2027-02-12,Public holiday\n2027-02-13,non-working day\n2027-02-15,bank\n",
		",date\n0,2027-02-12\n1,2027-02-13\n2,2027-02-15\n",
	} {
		got, err := ReadDates("h.csv", []byte(text), daysOff)
		assert.NoError(t, err, text)
		assert.Equal(t, days("2027-02-12", "2027-02-13", "2027-02-15"), got, text)
	}
}

func TestDoubtfulRowsAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"date,type\n2027-02-12,holiday\n2027-02-14,workingday\n":              `row 3: "workingday" under "type" may not be a day off`,
		"2027-02-12,春节,休\n2027-02-14,春节,班\n":                                  "row 2",
		"2027-02-12 Spring\n2027-02-14 make-up day\n":                         "row 2",
		"2027-02-12\n# Working days\n2027-02-14\n":                            "row 3",
		"date,kind\n2027-02-12,1\n2027-02-14,2\n":                             "two kinds",
		"2027-02-12,H\n2027-02-14,W\n":                                        "two kinds",
		"date,holiday\n2027-02-12,TRUE\n2027-02-14,FALSE\n":                   "row 3",
		"date,isOffDay\n2027-02-14,false\n":                                   "row 2",
		"date,name\n2027-12-24,Early close\n":                                 "row 2",
		"start,end\n2027-02-12 09:00,2027-02-12 10:00\n":                      "part of a day",
		"start,end\n2027-02-12 00:00,2027-02-13 00:00\n":                      "its last day or the day after",
		"start,end\n2027-02-12,Feb 14\n":                                      `"Feb 14" is not a date`,
		"date,days\n2027-02-12,7\n":                                           `its length is "7"`,
		"2027-02-12 - 14\n2027-02-15\n":                                       "row 1",
		"Spring: 2027-02-12\n2027-02-15\n":                                    "row 1",
		"12 Feb,Spring\n2027-02-15,Other\n":                                   "row 1",
		"2027-01-01 to 2027-12-31\n2027-02-15\n":                              "may be a title",
		"2027-02-15\nTotal eclipse 2027-08-02\n":                              "row 2",
		strings.Repeat("2027-02-15,\n", sampleRows) + "2027-03-01,2027-03-05": "both hold dates",
	} {
		_, err := ReadDates("h.csv", []byte(text), daysOff)
		assert.ErrorContains(t, err, want, text)
	}
	for _, event := range []string{
		"CATEGORIES:补班", "DESCRIPTION:Observance", "STATUS:TENTATIVE", "X-APPLE-SPECIAL-DAY:ALTERNATE-WORKDAY", "DTEND:20270214T100000",
	} {
		_, err := ReadDates("h.ics", iCalendar("", "DTSTART:20270212", "DTSTART:20270214T000000|"+event), daysOff)
		assert.ErrorContains(t, err, "event 2", event)
	}
}

func TestSelection(t *testing.T) {
	type patterns = map[string][]string
	table := []byte("Date,Land,Type\n2027-02-12,CN,休\n2027-02-14,CN,补班\n2027-07-04,US,休\n")
	got, err := ReadDates("h.csv", table, Selection{DaysOff: true, Where: patterns{"land": {"cn"}}, Except: patterns{"Type": {"*班"}}})
	require.NoError(t, err)
	assert.Equal(t, days("2027-02-12"), got)
	got, err = ReadDates("h.csv", table, Selection{Where: patterns{"type": {"补班"}}})
	require.NoError(t, err)
	assert.Equal(t, days("2027-02-14"), got)

	for want, selection := range map[string]Selection{
		"row 3":                 {},
		"may not be a day off":  {DaysOff: true, Where: patterns{"land": {"CN"}}},
		"it has date, land, ty": {Where: patterns{"kind": {"x"}}},
		"leave nothing":         {Where: patterns{"type": {"x"}}},
	} {
		_, err := ReadDates("h.csv", table, selection)
		assert.ErrorContains(t, err, want)
	}

	_, err = ReadDates("h.csv", []byte("date,land,name\n2027-02-14,CN,春节补班\n"), Selection{DaysOff: true, Where: patterns{"land": {"CN"}}})
	assert.ErrorContains(t, err, "may not be a day off")

	events := iCalendar("", "DTSTART:20270212|DESCRIPTION:2月14日上班", "DTSTART:20270214T090000|CATEGORIES:补班")
	got, err = ReadDates("h.ics", events, Selection{DaysOff: true, Except: patterns{"categories": {"补班"}}})
	require.NoError(t, err)
	assert.Equal(t, days("2027-02-12"), got)
}

func TestCalendarsJoinedEndToEnd(t *testing.T) {
	got, err := ReadDates("h.ics", append(iCalendar("", "DTSTART:20270101"), iCalendar("", "DTSTART:20280101")...), daysOff)
	assert.ErrorContains(t, err, "not valid iCalendar")
	assert.Empty(t, got)
}

func TestRowsThatEndInCRAloneAreRefused(t *testing.T) {
	_, err := ReadDates("days.csv", []byte("2027-01-01,New Year\r2027-05-03,May Day\r"), Selection{})
	require.ErrorContains(t, err, "days.csv: a line ends in CR alone")
}
