package pipeline

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tideway-dev/tideway/internal/pipeline/document"
)

// Environment is a set-up for processes.
type Environment struct {
	Env    map[string]Text    `json:"env,omitempty" doc:"Environment variables."`
	Setup  ShellScript        `json:"setup,omitempty" doc:"Shell commands that run before each task."`
	Python *PythonEnvironment `json:"python,omitempty" doc:"A Python with packages of its own, which uv builds on the worker."`

	Image   Text   `json:"image,omitempty" doc:"A container image that processes run in, under Podman or Docker."`
	CPUs    string `json:"cpus,omitempty" doc:"How many processors a container may use, as in 1.5."`
	Memory  string `json:"memory,omitempty" doc:"The most memory that a container may use, as in 512m or 4g."`
	Pull    string `json:"pull,omitempty" enum:"missing,always,never" doc:"When the image is pulled. Default: missing."`
	User    Text   `json:"user,omitempty" doc:"The user in the container, as in 1000:1000. Default: the worker's."`
	Volumes []Text `json:"volumes,omitempty" doc:"Further mounts, as in /data:/data:ro."`
	Network Text   `json:"network,omitempty" doc:"The container's network, such as host or none."`
}

// PythonEnvironment says which Python and which packages. Its paths start at the project's folder.
type PythonEnvironment struct {
	Version          string   `json:"version,omitempty" shorthand:"true" doc:"Python's version, as in 3.12. Default: the worker's."`
	Requirements     []string `json:"requirements,omitempty" doc:"Packages, as in pandas==2.2.3."`
	RequirementsFile string   `json:"requirements_file,omitempty" doc:"A requirements.txt in the project."`
	Project          string   `json:"project,omitempty" doc:"A folder in the project that has a pyproject.toml."`
}

// texts lists those of the environment's texts in which references are expanded.
func (e Environment) texts() []string {
	texts := []string{string(e.Setup), string(e.Image), string(e.User), string(e.Network)}
	for _, value := range e.Env {
		texts = append(texts, string(value))
	}
	for _, volume := range e.Volumes {
		texts = append(texts, string(volume))
	}
	return texts
}

// containerTexts finds the texts of an environment's container.
func containerTexts(n *document.Node) []*document.Node {
	nodes := []*document.Node{n.Get("image"), n.Get("user"), n.Get("network")}
	if volumes := n.Get("volumes"); volumes != nil {
		nodes = append(nodes, volumes.Elements()...)
	}
	return slices.DeleteFunc(nodes, func(n *document.Node) bool { return !isText(n) })
}

var memorySize = regexp.MustCompile(`(?i)^[0-9]+(\.[0-9]+)? ?[kmgt]i?b?$`)

func (l *loader) checkEnvironmentSettings(e Environment, n *document.Node) {
	const rule = "environment"
	l.checkEnvEntries(n.Get("env"))
	for _, key := range []string{"cpus", "memory", "pull", "user", "volumes", "network"} {
		if e.Image == "" && !isEmpty(n.Get(key)) {
			l.errorf(keyOf(n, key), rule, "%s is for a container, so the environment needs an image", key)
		}
	}
	if cpus, err := strconv.ParseFloat(e.CPUs, 64); e.CPUs != "" && (err != nil || !(cpus > 0)) {
		l.errorf(n.Get("cpus"), rule, "cpus must be a number above 0, such as 2 or 0.5")
	}
	if e.Memory != "" && !memorySize.MatchString(e.Memory) {
		l.errorf(n.Get("memory"), rule, "memory must be a size with its unit, such as 512m or 4g")
	}
	for i, volume := range e.Volumes {
		if !hasReferences(string(volume)) && !strings.Contains(string(volume), ":/") {
			l.errorf(n.Get("volumes").Elements()[i], rule, "a volume is SOURCE:/PATH or SOURCE:/PATH:ro, as in /data:/data:ro")
		}
	}
	if e.Python == nil {
		return
	}
	python := n.Get("python")
	if e.Image != "" {
		l.errorf(keyOf(n, "python"), rule, "an environment has either python or an image; install the packages in the image")
	}
	if e.Python.RequirementsFile != "" {
		l.readResource(python.Get("requirements_file"), ".", e.Python.RequirementsFile)
	}
	if e.Python.Project != "" {
		l.readResource(python.Get("project"), ".", e.Python.Project+"/pyproject.toml")
	}
	for i, requirement := range e.Python.Requirements {
		if strings.Contains(requirement, "${secret:") {
			l.errorf(python.Get("requirements").Elements()[i], rule,
				"a requirement takes no references; give an index and its password in env, as UV_DEFAULT_INDEX")
		}
	}
}
