package azkaban

import (
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/importer/draft"
	"github.com/tideway-dev/tideway/internal/pipeline"
)

// programs writes each type of job that starts a process.
var programs = map[string]func(*jobWriter){
	"command": (*jobWriter).writeCommands, "hadoopShell": (*jobWriter).writeCommands,
	"javaprocess": (*jobWriter).writeJava, "hive": (*jobWriter).writeHive, "spark": (*jobWriter).writeSpark,
}

func (j *jobWriter) writeCommands() {
	var lines []string
	var args []draft.Template
	for key := "command"; j.lookup(key) != nil; key = "command." + strconv.Itoa(len(lines)) {
		args = j.words(key)
		if len(args) == 0 {
			j.Failf(j.task, "its %s is empty", key)
		}
		lines = append(lines, draft.ShellLine(args))
	}
	for _, p := range j.own.inOrder() {
		if strings.HasPrefix(p.key, "command.") && settingKey.MatchString(p.key) && !j.spent[p.key] {
			j.Notef(draft.LeftOut, p.at, "it never runs, as in Azkaban, since a command before it is missing: %s", p.value)
		}
	}
	switch len(lines) {
	case 0:
		j.Failf(j.task, "it has no command")
	case 1:
		j.task.Do("command", draft.Args(args))
	default:
		j.task.Do("shell", draft.Text(strings.Join(lines, "\n")+"\n"))
	}
}

// flag returns a setting with a prefix, or with a default.
func (j *jobWriter) flag(prefix, key, otherwise string) draft.Template {
	if j.lookup(key).text() == "" {
		return draft.Literal(prefix + otherwise)
	}
	return append(draft.Literal(prefix), j.setting(key).Trimmed()...)
}

func (j *jobWriter) writeJava() {
	var classpath draft.Template
	for _, key := range []string{"global.classpaths", "classpath"} {
		p := j.lookup(key)
		j.spent[key] = true
		for _, entry := range p.list() {
			// Written out, since a property may itself be a list.
			if text, known := j.static(entry); known {
				entry = strings.Join(splitList(text), ":")
			}
			classpath = append(append(classpath, draft.Piece{Text: ":"}), j.template(&property{key, entry, p.at})...)
		}
	}
	if len(j.lookup("classpath").list()) == 0 {
		classpath = append(classpath, draft.Piece{Text: ":"}, draft.Piece{Text: "*"}) // the folder's jars
	}
	if j.lookup("java.class").text() == "" {
		j.Failf(j.task, "it has no java.class")
	}
	j.task.Do("command", draft.Args(slices.Concat(
		[]draft.Template{draft.Literal("java")},
		j.words("global.jvm.args"),
		j.words("jvm.args"),
		[]draft.Template{
			j.flag("-Xms", "Xms", "64M"),
			j.flag("-Xmx", "Xmx", "256M"),
			draft.Literal("-cp"),
			classpath[1:],
			j.flag("", "java.class", ""),
		},
		j.words("main.args"),
	)))
}

// pairs returns the settings under a prefix as a map, and as options that each follow a flag.
func (j *jobWriter) pairs(prefix, flag string) (found *draft.Map, args []draft.Template) {
	found = j.prefixed(prefix)
	for _, name := range found.Keys() {
		args = append(args, draft.Literal(flag), append(draft.Literal(name+"="), j.setting(prefix+name)...))
	}
	return found, args
}

func (j *jobWriter) writeHive() {
	conf, confArgs := j.pairs("hiveconf.", "-hiveconf")
	vars, varArgs := j.pairs("hivevar.", "-hivevar")
	args := slices.Concat([]draft.Template{draft.Literal("hive")}, confArgs, varArgs)
	key := "hive.script"
	if j.lookup(key) == nil {
		key = "hive.query.file"
	}
	if j.lookup(key) == nil {
		var query draft.Template
		for _, name := range derive.Keys(j.own) {
			if name == "hive.query" || strings.HasPrefix(name, "hive.query.") {
				query = append(append(query, j.setting(name)...), draft.Piece{Text: "\n"})
			}
		}
		j.task.Do("command", draft.Args(append(args, draft.Literal("-e"), query)))
		if query == nil {
			j.Failf(j.task, "it has no hive.script")
		}
		return
	}
	script := j.setting(key).Trimmed()
	j.task.Do("command", draft.Args(append(args, draft.Literal("-f"), script)))

	// The hive type adds lineage, but would take a script's own ${name} for a reference.
	name, known := script.Static()
	text, exists := j.files[path.Join(j.folder.dir, name)]
	if known && exists && utf8.Valid(text) && string(pipeline.Escape(string(text))) == string(text) && j.lookup("working.dir") == nil {
		j.task.Prefer("hive", draft.Fields("file", path.Join(j.relativeFolder(), name)).Add("conf", conf).Add("vars", vars))
	}
}

// sparkOptions holds spark-submit's options, with the keys of those that the spark type has.
var sparkOptions = [][2]string{
	{"master", "master"}, {"deploy-mode", "deploy_mode"}, {"class", "class"}, {"name", "name"}, {"queue", "queue"},
	{"driver-cores", "driver_cores"}, {"driver-memory", "driver_memory"}, {"num-executors", "executors"},
	{"executor-cores", "executor_cores"}, {"executor-memory", "executor_memory"},
	{"jars", "jars"}, {"packages", "packages"}, {"py-files", "py_files"}, {"files", "files"},
	{"archives"}, {"repositories"}, {"exclude-packages"}, {"properties-file"}, {"driver-java-options"}, {"driver-library-path"},
	{"driver-class-path"}, {"total-executor-cores"}, {"proxy-user"}, {"principal"}, {"keytab"},
}

func (j *jobWriter) writeSpark() {
	if j.lookup("execution-jar").text() == "" {
		j.Failf(j.task, "it has no execution-jar")
	}
	app, appArgs := j.flag("", "execution-jar", ""), j.words("params")
	options := draft.Fields("app", app.String())
	var typed, others []draft.Template
	for _, option := range sparkOptions {
		if j.lookup(option[0]).text() == "" {
			continue
		} else if value := j.flag("", option[0], ""); option[1] == "" {
			others = append(others, draft.Literal("--"+option[0]), value)
		} else {
			typed = append(typed, draft.Literal("--"+option[0]), value)
			options.Set(option[1], draft.Text(value.String()))
		}
	}
	if mode, ok := strings.CutPrefix(j.lookup("master").text(), "yarn-"); ok { // which Spark 3 no longer reads
		options.Set("master", draft.Text("yarn")).Set("deploy_mode", draft.Text(mode))
	}
	conf, confArgs := j.pairs("conf.", "--conf")
	for _, name := range j.prefixed("flag.").Keys() {
		others = append(others, draft.Literal("--"+name))
	}
	j.task.Do(
		"command",
		draft.Args(slices.Concat([]draft.Template{draft.Literal("spark-submit")}, typed, confArgs, others, []draft.Template{app}, appArgs)),
	)
	j.task.Prefer(
		"spark",
		options.Add("conf", conf).Add("options", draft.Args(others)).Add("args", draft.Args(appArgs)).Pruned("app", "class", "args"),
	)
}
