package pipeline

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tideway-dev/tideway/internal/derive"
	"github.com/tideway-dev/tideway/internal/pipeline/document"
)

// rules say what references may do in one place.
type rules uint8

const (
	noSecrets rules = 1 << iota
	noItem
	// openNames is for text that pipelines share, which may name what only some
	// of them have.
	openNames
)

// Who reads a text, when it is not the task at some position.
const (
	anyTask = -1 // a definition, which is checked again where it is used
	noTask  = -2 // the run or the project, after or outside every task
)

// usage checks references as one reader sees them.
type usage struct {
	*pipelineLoader
	reader int
	rules  rules
	params Values
	// verdicts holds the first problem in each definition that was followed.
	verdicts  map[string]error
	following []string
	// inSettings is above 0 while the text at hand is a connection's or an environment's.
	inSettings int
}

func (pl *pipelineLoader) usage(reader int, r rules) *usage {
	u := &usage{pipelineLoader: pl, reader: reader, rules: r, params: pl.p.Params, verdicts: map[string]error{}}
	if reader == anyTask {
		u.params = pl.p.DeclaredParams()
	} else if reader >= 0 {
		u.params = derive.Overlay(u.params, pl.p.Tasks[reader].Params)
	}
	return u
}

func (u *usage) check(s site) {
	switch s.language {
	case shellType:
		u.checkShell(s.node)
	case pythonType:
		u.checkCode(s.node, "Python")
	case sqlType:
		u.checkSQL(s.node)
	case connectionType:
		if isText(s.node) && !hasReferences(s.node.Text) {
			if err := u.connection(s.node.Text); err != nil {
				u.errorf(s.node, "connection", "%v", err)
			}
		}
		fallthrough
	default:
		u.checkSegments(s.node, 0, scan(s.node.Text))
		u.checkScriptName(s.node.Text)
	}
}

func (u *usage) checkSegments(n *document.Node, offset int, segments []segment) {
	for _, segment := range segments {
		if segment.ref != nil {
			u.checkReference(n, offset, segment.ref)
		}
	}
}

// unknownName is a parameter or a task that this pipeline lacks.
type unknownName struct{ error }

// cycleError is the one problem that passes from a definition to the
// definitions that use it.
type cycleError struct{ error }

// inheritedReference is a reference in text that pipelines share.
type inheritedReference struct {
	node   *document.Node
	offset int
}

func (u *usage) checkReference(n *document.Node, offset int, ref *reference) {
	err := u.problem(ref)
	_, unknown := errors.AsType[unknownName](err)
	if u.rules&openNames != 0 && (unknown || err == nil) {
		key := inheritedReference{n, offset + ref.offset}
		if earlier, seen := u.inherited[key]; u.root != nil && (!seen || earlier != nil) {
			u.inherited[key] = err
		}
	} else if err != nil {
		u.within(n, offset+ref.offset, SeverityError, "reference", err.Error())
		u.reported[ref.source] = u.reported[ref.source] || u.reader == anyTask
	}
}

// reportInherited warns of shared references that no pipeline can resolve.
func (l *loader) reportInherited() {
	for ref, err := range l.inherited {
		if err != nil {
			l.within(ref.node, ref.offset, SeverityWarning, "reference", err.Error())
		}
	}
}

// problem returns the first thing that is wrong with a reference.
func (u *usage) problem(ref *reference) error {
	if ref.malformed {
		return errors.New(malformedMessage)
	}
	u.note(ref)
	err := u.target(ref)
	for _, f := range ref.filters {
		if err == nil {
			err = f.check()
		}
		if err == nil {
			err = u.firstProblem(f.arg)
		}
	}
	if err != nil {
		return ref.errorf("%w", err)
	}
	return nil
}

func (u *usage) firstProblem(text string) error {
	for _, segment := range scan(text) {
		if ref := segment.ref; ref != nil && (u.reader == anyTask || !u.reported[ref.source]) {
			if err := u.problem(ref); err != nil {
				return err
			}
		}
	}
	return nil
}

// follow checks the references in the definition of a parameter or a connection.
func (u *usage) follow(name string, definition Value) error {
	if err, ok := u.verdicts[name]; ok {
		return err
	} else if err := checkTrail(u.following, name); err != nil {
		return cycleError{err}
	}
	u.following = append(u.following, name)
	var err error
	definition.scalars(func(text string) {
		if err == nil {
			err = u.firstProblem(text)
		}
	})
	u.following = u.following[:len(u.following)-1]
	if cycle, ok := errors.AsType[cycleError](err); ok {
		err = cycle // which names its own steps
	} else if u.reader == anyTask {
		err = nil // it is reported where it is written
	}
	u.verdicts[name] = err
	return err
}

func (u *usage) target(ref *reference) error {
	switch {
	case ref.clock != "":
		_, err := NewScope(Inputs{Time: sampleTime}, nil, nil).clock(ref.clock)
		return err
	case ref.key == "":
		return u.parameter(ref.name)
	case ref.name == secretScope:
		if err := CheckName(ref.key); err != nil {
			return err
		}
		return u.secret()
	case ref.name == connScope:
		name, field, err := splitConnectionKey(ref.key)
		if err == nil && isSecretField(field) {
			err = u.secret()
		}
		if err != nil {
			return err
		}
		return u.connection(name)
	case ref.name == itemScope:
		return u.item(ref.key)
	case ref.name == prevScope:
		if _, _, ok := u.p.Outputs.split(ref.key); !ok && u.root != nil && u.rules&openNames == 0 {
			u.warnf(
				keyOf(u.root, "outputs"),
				"reference",
				"%s is always null: the pipeline's outputs have no %q%s",
				ref.source,
				ref.key,
				Suggest(ref.key, derive.Keys(u.p.Outputs)),
			)
		}
		return nil
	}
	if err := u.upstream(ref.name); err != nil {
		return err
	}
	if slices.ContainsFunc(u.p.Tasks[u.graph.position[ref.name]].SecretOutputs, func(key string) bool {
		return ref.key == key || strings.HasPrefix(ref.key, key+".")
	}) {
		return u.secret()
	}
	return nil
}

func (u *usage) secret() error {
	if u.rules&noSecrets != 0 {
		return errSecretRefused
	}
	return nil
}

func (u *usage) parameter(path string) error {
	if slices.Contains(builtinNames, path) {
		if u.reader == noTask && strings.HasPrefix(path, "task.") {
			return errors.New("it has a value only in a task")
		}
		return nil
	}
	name, rest, ok := u.params.split(path)
	if value := u.params[name]; ok && rest != "" && !value.IsNull() && !value.hasReferences() {
		_, ok = value.at(rest)
	}
	if ok {
		return u.follow(name, u.params[name])
	} else if u.unreadable {
		return nil
	}
	hint := u.suggest(path, func() []string { return append(derive.Each(derive.Keys(u.params), shortName), builtinNames...) })
	if task, key, dotted := strings.Cut(path, "."); dotted && u.isTask(task) {
		hint = fmt.Sprintf("; did you mean ${%s:%s}?", task, key)
	} else if hint == "" {
		hint = "; declare it under params, or write $${ for a literal ${"
	}
	return unknownName{fmt.Errorf("unknown parameter %q%s", path, hint)}
}

func (u *usage) isTask(name string) bool {
	_, ok := u.graph.position[name]
	return ok
}

// upstream returns why the reader cannot see how a task ended.
func (u *usage) upstream(name string) error {
	task, ok := u.graph.position[name]
	switch members := u.graph.uses[name]; {
	case !ok && len(members) > 0:
		return fmt.Errorf("%q is a use of a template; name one of its tasks: %s", name, abridge(members, ", "))
	case !ok:
		hint := u.suggest(name, func() []string { return append(u.namesInReach(), ownScopes...) })
		return unknownName{fmt.Errorf("unknown task %q%s", name, hint)}
	case task == u.reader:
		return fmt.Errorf("task %q is not upstream of itself", name)
	case u.reader >= 0 && !u.isUpstream(task, u.reader):
		return fmt.Errorf("task %q is not upstream of %s; add it to needs", name, u.tasks[u.reader].label)
	}
	return nil
}

func (u *usage) connection(name string) error {
	if err := missing(u.loader, "connection", u.settings.Connections, name); err != nil {
		return err
	}
	if u.inSettings == 0 {
		u.p.Refs.Connections = withName(u.p.Refs.Connections, name)
	}
	u.inSettings++
	defer func() { u.inSettings-- }()
	if err := u.follow("conn:"+name, TextValue(string(u.settings.Connections[name].URL))); err != nil {
		return fmt.Errorf("connection %q: %w", name, err)
	}
	return nil
}

func (u *usage) item(key string) error {
	switch {
	case u.reader == anyTask:
		return nil
	case u.reader == noTask || u.p.Tasks[u.reader].Foreach == nil:
		return errors.New("there is an item only in a task with foreach")
	case u.rules&noItem != 0:
		return errors.New("there is no item yet; to leave some out, use the exclude of foreach")
	}
	axes := Values{}
	for _, axis := range u.p.Tasks[u.reader].Foreach.Values {
		axes[axis.Name] = axis.Values
	}
	if _, _, ok := axes.split(key); !ok && len(axes) > 0 {
		return fmt.Errorf("the values of foreach have no %q%s", key, suggestOrList(key, derive.Keys(axes)))
	}
	return nil
}
