package tasks

import (
	"encoding/xml"

	"github.com/tideway-dev/tideway/activities"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

type mapReduceOptions struct {
	Jar     pipeline.Text            `json:"jar" required:"true" doc:"The JAR."`
	Class   pipeline.Text            `json:"class,omitempty" doc:"Its main class, or the name of one of its programs."`
	Args    []pipeline.Text          `json:"args,omitempty" doc:"The program's arguments."`
	Name    pipeline.Text            `json:"name,omitempty" doc:"The job's name."`
	Queue   pipeline.Text            `json:"queue,omitempty" doc:"The YARN queue."`
	Conf    map[string]pipeline.Text `json:"conf,omitempty" doc:"Hadoop settings, for a program that takes the generic options."`
	Options []pipeline.Text          `json:"options,omitempty" doc:"Further generic options, such as -files."`
}

func (o mapReduceOptions) Check(c *pipeline.Checker) { checkPath(c, "jar", o.Jar) }

func planMapReduce(t *activities.Task, o mapReduceOptions) (activities.Step, error) {
	j := newJob(t, tool{name: "hadoop", home: "HADOOP_HOME"}, "jar")
	j.operand(o.Jar)
	j.operand(o.Class)
	j.configureHadoop(o.Name, o.Queue, o.Conf)
	j.add(j.args(o.Options)...)
	j.add(j.args(o.Args)...)
	return j.step()
}

// configureHadoop passes settings as Hadoop's generic options: by -D or, if they hold a secret, in a private file.
func (j *job) configureHadoop(name, queue pipeline.Text, settings map[string]pipeline.Text) {
	conf := withDefaults(j.texts(settings), map[string]string{"mapreduce.job.name": j.text(name), "mapreduce.job.queuename": j.text(queue)})
	type property struct {
		Name  string `xml:"name"`
		Value string `xml:"value"`
	}
	var private struct {
		XMLName    struct{}   `xml:"configuration"`
		Properties []property `xml:"property"`
	}
	for name, value := range conf {
		if j.HasSecret(value) {
			private.Properties = append(private.Properties, property{name, value})
			delete(conf, name)
		}
	}
	if len(private.Properties) > 0 {
		data, err := xml.Marshal(private)
		j.add("-conf", j.privateFile("secrets.xml", j.keep(string(data), err)))
	}
	j.pairs("-D", conf)
	j.onYARN()
}
