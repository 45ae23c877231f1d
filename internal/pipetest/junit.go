package pipetest

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"
)

type junitSuite struct {
	Name     string      `xml:"name,attr"`
	Tests    int         `xml:"tests,attr"`
	Failures int         `xml:"failures,attr"`
	Cases    []junitCase `xml:"testcase"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	Time    string        `xml:"time,attr"`
	Failure *junitFailure `xml:"failure"`
}

type junitFailure struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// WriteJUnit writes results as JUnit XML, with a suite for each file.
func WriteJUnit(to io.Writer, results []Result) error {
	var report struct {
		XMLName xml.Name      `xml:"testsuites"`
		Suites  []*junitSuite `xml:"testsuite"`
	}
	var suite *junitSuite
	for _, result := range results {
		if suite == nil || suite.Name != result.File {
			suite = &junitSuite{Name: result.File}
			report.Suites = append(report.Suites, suite)
		}
		c := junitCase{Name: result.Name, Class: result.File, Time: fmt.Sprintf("%.3f", result.Seconds)}
		if len(result.Differences) > 0 {
			message, _, _ := strings.Cut(result.Differences[0], "\n")
			c.Failure = &junitFailure{message, strings.Join(result.Differences, "\n")}
			suite.Failures++
		}
		suite.Tests, suite.Cases = suite.Tests+1, append(suite.Cases, c)
	}
	data, err := xml.MarshalIndent(report, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(to, "%s%s\n", xml.Header, data)
	}
	return err
}
