package calendar

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func expand(t *testing.T, body string, base time.Time) string {
	t.Helper()
	text, ok, err := Expand(body, base)
	require.NoError(t, err)
	require.True(t, ok, body)
	return text
}

func TestExpand(t *testing.T) {
	base := instant("2024-12-31T15:04:05+05:30") // a Tuesday, in week 1 of 2025
	for body, want := range map[string]string{
		"yyyy-MM-dd'T'HH:mm:ss.SSSXXX":             "2024-12-31T15:04:05.000+05:30",
		"EEE, d MMM yy h:mm a":                     "Tue, 31 Dec 24 3:04 PM",
		"yyyy年M月d日":                                "2024年12月31日",
		"yyyy'Q'Q DDD":                             "2024Q4 366",
		"HH 'o''clock'":                            "15 o'clock",
		"YYYYMMdd":                                 "20241231",
		"YYYY-ww":                                  "2025-01",
		"M":                                        "12",
		"dd+1":                                     "01",
		" yyyyMMdd - 1 ":                           "20241230",
		"yyyy-MM-31":                               "2024-11",
		"yyyy-MM-01":                               "2024-12-01",
		"yyyy-MM-01+1":                             "2025-01-01",
		"yyyy-12-31":                               "2024-12-31",
		"yyyyMMdd-010":                             "20241221",
		"yyyy HH:mm+0800":                          "2024 15:04+0800",
		"yyyyMMdd-1+2":                             "20250101",
		"yyyyMMddHH-1+2/24":                        "2024123017",
		"HHmmss+30/24/60/60":                       "150435",
		"HHmmss-1/7":                               "113905",
		"yyyyMMdd-(1+2)*2":                         "20241225",
		"add_months(yyyyMMdd, 2)":                  "20250228",
		"add_months(MMM d, yyyy,-1+2)":             "Jan 31, 2025",
		"last_day(MMM d, yyyy)":                    "Dec 30, 2024",
		"month_first_day(yyyyMMdd+1)":              "20250101",
		"month_last_day(yyyyMMdd,-10)":             "20240229",
		"month_end(add_months(yyyyMMdd,-1),-1)":    "20241129",
		"week_first_day(yyyyMMddHH,-1)":            "2024122315",
		"week_end(yyyyMMdd,1)":                     "20250106",
		"year_week(yyyy-MM-dd)":                    "2025-01",
		"year_week(yyyyMMdd,3)":                    "202452",
		"timestamp(yyyyMMddHHmmss)":                fmt.Sprint(base.Unix()),
		"timestamp(month_begin(yyyyMMdd000000,0))": fmt.Sprint(instant("2024-12-01T00:00:00+05:30").Unix()),
	} {
		assert.Equal(t, want, expand(t, body, base), body)
	}
}

func TestExpandAcrossDaylightSaving(t *testing.T) {
	base := instant("2027-03-15T00:30:00-04:00").In(zone("America/New_York"))
	assert.Equal(t, "14 00:30", expand(t, "dd HH:mm-1", base), "a day keeps the time of day")
	assert.Equal(t, "14 01:30", expand(t, "dd HH:mm-22/24", base), "hours are elapsed")
}

func TestOtherTextIsLeftAlone(t *testing.T) {
	for _, body := range []string{
		"", "0", "*", "-1", "0:2", "1,2", "#-1", "last", "last-1", "0 to 2", "'a'", "'yyyy'", `"yyyy"`, "?(@.dd > 1)",
		"i+1", "a+b", "a+1", "d+1", "y-1", "x*y", "n", "s", "$i+1", "RANDOM%10", "count+1", "sum", "add", "mass+1", "days-1",
		"mm*2", "a-z", "A-Z", "address", "max(a,b)", "str_len(a)", strings.Repeat("yyyy ", 100),
	} {
		_, ok, err := Expand(body, time.Now())
		assert.False(t, ok, body)
		assert.NoError(t, err, body)
	}
}

func TestMistakesInExpressions(t *testing.T) {
	for body, want := range map[string]string{
		"yyyy-MM-ddTHH":           `"T" is not a date or time field`,
		"yyyyMMdd-N":              `"N" is not a date or time field`,
		"yyyy-MM-DD":              "write dd",
		"yyyy'T":                  "quote is not closed",
		"yyyyMMdd-1/0":            "division by zero",
		"yyyyMMdd-(1":             "parenthesis is not closed",
		"yyyyMMdd-1*":             "number is missing",
		"yyyyMMdd+99999999999999": "too large",
		"yyyyMMdd-3000000":        "outside the years",
		"add_month(yyyyMMdd,1)":   `unknown function "add_month"`,
		"add_months(yyyyMM,1/2)":  "whole number",
		"add_months(yyyyMM,n)":    `cannot calculate "n"`,
		"add_months(,1)":          "pattern such as yyyyMMdd is missing",
		"year_week(yyyyMMdd,8)":   "first day",
		"timestamp(yyyyMMdd)":     "gives yyyyMMddHHmmss",
	} {
		_, _, err := Expand(body, instant("2027-01-01T00:00:00Z"))
		assert.ErrorContains(t, err, want, body)
	}
}

func TestExpandAgreesWithTime(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 5))
	for range 2000 {
		base, n := time.Unix(random.Int64N(5e9), 0).UTC(), random.IntN(2000)-1000
		year, week := base.ISOWeek()
		require.Equal(t, fmt.Sprintf("%d%02d", year, week), expand(t, "year_week(yyyyMMdd)", base))
		require.Equal(t, base.AddDate(0, 0, n).Format(time.DateOnly), expand(t, fmt.Sprintf("yyyy-MM-dd%+d", n), base))
		require.Equal(
			t,
			base.Add(time.Duration(n)*time.Minute).Format(time.DateTime),
			expand(t, fmt.Sprintf("yyyy-MM-dd HH:mm:ss%+d/24/60", n), base),
		)
	}
}

func TestExpandSurvivesAnyText(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 6))
	pieces := strings.Split("yyyy|MM|dd|HH|SSSSSSSSSSS|'|-|+|*|/|(|)|,|0|1|.|99999| |年|add_months(|timestamp(|year_week(", "|")
	for range 20000 {
		var body string
		for range random.IntN(9) {
			body += pieces[random.IntN(len(pieces))]
		}
		if text, ok, err := Expand(body, instant("2027-01-31T00:00:00Z")); !ok || err != nil {
			require.Empty(t, text, body)
		}
	}
}
