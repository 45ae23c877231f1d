package pipeline

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"
)

// numberSyntax is what reads as a number. The exponent is short, since
// arithmetic is exact.
var numberSyntax = regexp.MustCompile(`^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,3})?$`)

// errUnknowable stops a dry run's condition at an output that does not exist.
var errUnknowable = errors.New("the value is not known in a dry run")

// operand is a value in a condition. The result of arithmetic is kept as an
// exact fraction, so that 1 / 3 * 3 == 1.
type operand struct {
	Value
	exact *big.Rat
}

func truthOperand(b bool) operand { return operand{Value: BoolValue(b)} }

func (o operand) number() (*big.Rat, bool) {
	if o.exact != nil {
		return o.exact, true
	}
	// wc -l pads its count on some systems.
	text := strings.TrimSpace(o.text)
	if !numberSyntax.MatchString(text) {
		return nil, false
	}
	return new(big.Rat).SetString(text)
}

func (o operand) truth() (bool, error) {
	if isTrue := strings.EqualFold(o.text, "true"); isTrue || o.IsNull() || strings.EqualFold(o.text, "false") {
		return isTrue, nil
	}
	return false, fmt.Errorf("%s is neither true nor false; compare it with something", o.describe())
}

func (o operand) describe() string {
	if o.IsNull() {
		return "null"
	}
	return fmt.Sprintf("%.80q", o.String())
}

// evaluation holds what a condition can see.
type evaluation struct {
	scope *Scope
	needs []string
}

// test evaluates a condition. If it needs an output that a dry run lacks, the
// answer is unknowable.
func (e evaluation) test(c *condition, unknowable bool) (bool, error) {
	holds, err := e.truth(c.root)
	if errors.Is(err, errUnknowable) {
		return unknowable, nil
	}
	return holds, err
}

func (e evaluation) truth(t *term) (bool, error) {
	value, err := e.value(t)
	if err != nil {
		return false, err
	}
	return value.truth()
}

func (e evaluation) value(t *term) (operand, error) {
	switch t.op {
	case literalOp:
		return operand{Value: t.value}, nil
	case templateOp:
		return e.template(t.text)
	case "!":
		holds, err := e.truth(t.left)
		return truthOperand(!holds), err
	case "&&", "||":
		holds, err := e.truth(t.left)
		if err == nil && holds == (t.op == "&&") {
			holds, err = e.truth(t.right)
		}
		return truthOperand(holds), err
	}
	if t.left == nil {
		holds, err := e.states(t)
		return truthOperand(holds), err
	}
	left, err := e.value(t.left)
	if err != nil {
		return operand{}, err
	} else if t.op == negateOp {
		return calculate("-", operand{Value: NumberValue("0")}, left)
	}
	right, err := e.value(t.right)
	if err != nil {
		return operand{}, err
	} else if slices.Contains(comparisons, t.op) {
		holds, err := compare(t.op, left, right)
		return truthOperand(holds), err
	}
	return calculate(t.op, left, right)
}

func (e evaluation) template(text string) (operand, error) {
	r, err := e.scope.expand(TextValue(text))
	_, fromTask := errors.AsType[unsuccessful](err)
	switch {
	case fromTask || r.absent != nil || errors.Is(err, errNull):
		return operand{}, nil
	case r.standIn:
		return operand{}, errUnknowable
	}
	return operand{Value: r.Value}, err
}

// states evaluates a macro or a function.
func (e evaluation) states(t *term) (bool, error) {
	tasks := e.needs
	if slices.Contains(functions, t.op) {
		tasks = []string{t.text}
	}
	var successes, failures int
	for _, task := range tasks {
		state, err := e.scope.state(task)
		switch {
		case err != nil:
			return false, err
		case t.op == "skipped":
			return state == Skipped, nil
		case state.success():
			successes++
		case state.failure():
			failures++
		}
	}
	switch t.op {
	case "all_success", "succeeded":
		return successes == len(tasks), nil
	case "all_failed", "failed":
		return failures == len(tasks) && failures > 0, nil
	case "one_success":
		return successes > 0, nil
	case "one_failed":
		return failures > 0, nil
	default: // all_done: a task is judged only once its needs have ended
		return true, nil
	}
}

func (s *Scope) state(task string) (State, error) {
	result, err := s.result(task)
	if err != nil {
		return "", err
	} else if result == nil {
		return "", fmt.Errorf("unknown task %q", task)
	}
	return result.State, nil
}

func compare(op string, left, right operand) (bool, error) {
	if left.IsNull() || right.IsNull() {
		both := left.IsNull() && right.IsNull()
		return (op == "==" && both) || (op == "!=" && !both), nil
	}
	a, leftIsNumber := left.number()
	b, rightIsNumber := right.number()
	switch {
	case leftIsNumber && rightIsNumber:
		return inOrder(op, a.Cmp(b)), nil
	case (leftIsNumber || rightIsNumber) && op != "==" && op != "!=":
		return false, fmt.Errorf("%s %s %s cannot be decided: only one side is a number", left.describe(), op, right.describe())
	default:
		return inOrder(op, strings.Compare(left.String(), right.String())), nil
	}
}

// inOrder applies a comparison to an order, which is negative if the left side is less.
func inOrder(op string, order int) bool {
	switch op {
	case "==":
		return order == 0
	case "!=":
		return order != 0
	case "<":
		return order < 0
	case "<=":
		return order <= 0
	case ">":
		return order > 0
	default:
		return order >= 0
	}
}

func calculate(op string, left, right operand) (operand, error) {
	var numbers [2]*big.Rat
	for i, side := range []operand{left, right} {
		var ok bool
		if numbers[i], ok = side.number(); !ok {
			return operand{}, fmt.Errorf("%s needs numbers, and %s is not one", op, side.describe())
		}
	}
	a, b, result := numbers[0], numbers[1], new(big.Rat)
	switch {
	case op == "+":
		result.Add(a, b)
	case op == "-":
		result.Sub(a, b)
	case op == "*":
		result.Mul(a, b)
	case b.Sign() == 0:
		return operand{}, errors.New("division by zero")
	case op == "/":
		result.Quo(a, b)
	default: // the remainder has the sign of a
		result.Quo(a, b)
		result.SetInt(new(big.Int).Quo(result.Num(), result.Denom()))
		result.Sub(a, result.Mul(result, b))
	}
	digits, exact := result.FloatPrec()
	if !exact {
		digits = 16
	}
	return operand{NumberValue(result.FloatString(digits)), result}, nil
}
