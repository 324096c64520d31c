// The envelope below the JSON value. A state follows its script, and at a hole
// it becomes a state of the tool's own machine, which remembers the way back.

package machine

import (
	"sync"

	"github.com/tokenjig/tokenjig/internal/bitset"
	"github.com/tokenjig/tokenjig/internal/graph"
	"github.com/tokenjig/tokenjig/internal/jsonstr"
	"github.com/tokenjig/tokenjig/internal/jsontree"
	"github.com/tokenjig/tokenjig/internal/script"
	"github.com/tokenjig/tokenjig/internal/solve"
)

// turn holds the tables of a machine for tools in an envelope.
type turn struct {
	*graph.Turn
	root    *Machine
	script  *script.Script
	frames  []frame // by node
	names   *text
	find    func(*graph.Graph) *Machine
	anyTool func() *Machine // for arguments that precede their name
}

// frame is a place in the script. Inside a hole, it is the place after it.
type frame struct {
	turn *turn
	node *script.Node
	tags tags
}

// toolBytes stands for the graph of an ordinary tool, which a turn keeps alive.
const toolBytes = 4 << 10

func newTurn(m *Machine) *turn {
	t := &turn{Turn: m.graph.Turn, root: m, script: m.graph.Turn.Script}
	if m.reader {
		t.script = t.Reader
	}
	t.frames = make([]frame, len(t.script.Nodes))
	for i, n := range t.script.Nodes {
		t.frames[i] = frame{turn: t, node: n}
	}
	t.names = t.namesOf(func(graph.Tool) bool { return true })
	var own sync.Map
	t.find = func(g *graph.Graph) *Machine {
		found, ok := own.Load(g.ID)
		if !ok {
			found, _ = own.LoadOrStore(g.ID, m.sibling(g))
		}
		return found.(*Machine)
	}
	t.anyTool = sync.OnceValue(t.buildAnyTool)
	m.size.Store(int64(toolBytes * len(t.Tools)))
	return t
}

func (m *Machine) sibling(g *graph.Graph) *Machine {
	if m.reader {
		return NewReader(g, m.budget)
	}
	return New(g, m.budget)
}

func (t *turn) namesOf(fits func(graph.Tool) bool) *text {
	names := &text{words: t.Names, allowed: bitset.New(len(t.Names))}
	for i, tool := range t.Tools {
		if fits(tool) {
			names.allowed.Add(i)
		}
	}
	return names
}

func (t *turn) buildAnyTool() *Machine {
	roots := make([]*graph.Node, len(t.Tools))
	for i, tool := range t.Tools {
		roots[i] = tool.Graph.Root
	}
	m := t.root.sibling(&graph.Graph{Root: graph.AnyOf(roots...)})
	m.root.Remembers = true // so that the whole value comes back
	return m
}

// FindToolsWith makes a new machine take its tools' machines from a shared cache.
func (m *Machine) FindToolsWith(find func(*graph.Graph) *Machine) {
	if m.turn != nil {
		m.turn.find = find
	}
}

func (t *turn) at(n *script.Node) State {
	return State{m: t.root, env: &t.frames[n.Index], phase: inEnvelope, text: t.names}
}

func (s *State) moveTo(n *script.Node) { s.phase, s.env = inEnvelope, &s.env.turn.frames[n.Index] }

// stepEnvelope takes a byte of the script, or the first one of a hole. After a
// name, lo is the tool's number.
func (s *State) stepEnvelope(b byte) bool {
	t, n := s.env.turn, s.env.node
	switch to := n.Step(b).To; {
	case to != nil:
		s.moveTo(to)
		return true
	case n.Arguments != nil && t.script.Tagged:
		return b == '<' && s.enter(t.find(t.Tools[s.lo].Graph), n.Arguments, '{') && s.beginTags(b)
	case n.Arguments != nil && b == '{':
		return s.enter(t.find(t.Tools[s.lo].Graph), n.Arguments, b)
	case n.Unnamed != nil && b == '{':
		return s.enter(t.anyTool(), n.Unnamed, b)
	case n.Name != nil:
		s.beginText(inName, s.text, false)
		return s.stepName(b)
	case n.Answer != nil:
		return s.enter(t.find(t.Answer), nil, b)
	}
	return false
}

// enter begins a value on m with b. If there is no way back, the text ends with it.
func (s *State) enter(m *Machine, back *script.Node, b byte) bool {
	t, taint := s.env.turn, s.taint
	*s = m.Start()
	if s.taint = taint; back != nil {
		s.env = &t.frames[back.Index]
	}
	return s.Step(b)
}

// leave returns from the arguments, which are in v if their tool is still unknown.
func (s *State) leave(v *jsontree.Value) {
	t, taint, unnamed := s.env.turn, s.taint, s.m.root.Remembers // as only anyTool's does
	*s = t.at(s.env.node)
	if s.taint = taint; unnamed {
		s.text = t.namesOf(func(tool graph.Tool) bool {
			holds, err := solve.Holds(tool.Graph.Root, v)
			if err != nil {
				panic(err) // a limit, on its way to the caller's limit.Catch
			}
			return holds
		})
	}
}

func (s *State) stepName(b byte) bool {
	n := s.env.node
	if s.m.reader && n.Quoted && (b == '\\' || !s.BetweenCharacters()) {
		return s.stepEscapedName(b)
	}
	if next := *s; b < 0x80 && next.stepRune(rune(b)) {
		*s = next
		return true
	} else if !s.textCanEnd() {
		return false
	}
	s.hi, s.depth, s.text = s.lo, 0, s.env.turn.names
	s.moveTo(n.Name)
	return s.stepEnvelope(b)
}

func (s *State) stepEscapedName(b byte) bool {
	char, r, event := s.char.Step(b, false)
	if s.char = char; event == jsonstr.More {
		_, ok := s.pendingRune(false)
		return ok
	}
	return event == jsonstr.Char && s.stepRune(r)
}

// nextInEnvelope is Next for the phases from inEnvelope on.
func (s *State) nextInEnvelope() ByteSet {
	n := s.env.node
	switch {
	case s.m.reader:
		return AllBytes
	case s.phase == inTags:
		return s.nextInTags()
	case s.phase == inName:
		return s.AlongWords().Or(n.Name.Bytes)
	}
	next := ByteSet(n.Bytes)
	if n.Name != nil {
		name := *s
		name.beginText(inName, s.text, false)
		next = next.Or(name.AlongWords())
	}
	if n.Arguments != nil {
		next = next.Or(argumentStarts)
	}
	if n.Answer != nil {
		start := s.env.turn.find(s.env.turn.Answer).Start()
		next = next.Or(start.Next())
	}
	return next
}

var argumentStarts = setOf("{<")

func (s *State) kindInEnvelope() Kind {
	n := s.env.node
	switch {
	case s.phase == inTags:
		return s.kindInTags()
	case s.phase == inName || n.Name != nil:
		return KindToolName
	case n.Role == script.Prose:
		return KindProse
	case n.Role == script.Reasoning:
		return KindReasoning
	}
	return KindStructure
}

// FreeText returns the script's node if s is in prose or reasoning, and else nil.
func (s *State) FreeText() *script.Node {
	if s.phase != inEnvelope || s.env.node.Role == script.Structure {
		return nil
	}
	return s.env.node
}

// Markers returns the set of the script's markers that may come next as one control token.
func (s *State) Markers() uint32 {
	switch {
	case s.phase == inEnvelope:
		return s.env.node.Markers
	case s.phase == inName && s.AtWord():
		return s.env.node.Name.Markers
	}
	return 0
}

// InReasoning reports whether s is inside a reasoning block.
func (s *State) InReasoning() bool { return s.phase == inEnvelope && s.env.node.Hurried != nil }

// Hurry leaves a state that is InReasoning only the shortest ways out of the block.
func (s *State) Hurry() { s.moveTo(s.env.node.Hurried) }

// advanceEnvelope is advance for the phases from inEnvelope on.
func (w *writer) advanceEnvelope() {
	t, n := w.env.turn, w.env.node
	switch {
	case w.phase == inTags:
		w.advanceTags()
	case w.phase == inName:
		w.finishName()
	case n.Toward >= 0:
		w.write(byte(n.Toward))
	case n.Name != nil:
		w.beginText(inName, w.text, false)
	case n.Answer != nil:
		w.State = t.find(t.Answer).Start()
	case t.script.Tagged:
		w.write('<')
	default:
		w.write('{')
	}
}

// finishName picks the tool with the shortest call.
func (w *writer) finishName() {
	if !w.BetweenCharacters() {
		r, _ := w.pendingRune(true)
		w.write(w.char.Finish(r)...)
		return
	}
	t, best := w.env.turn, w.nextAllowed(w.lo)
	size := func(i int32) int { return len(t.Names[i]) + t.Tools[i].Shortest() }
	for i := w.nextAllowed(best + 1); i < w.hi; i = w.nextAllowed(i + 1) {
		if size(i) < size(best) {
			best = i
		}
	}
	w.write([]byte(t.Names[best][w.depth:])...)
	w.hi, w.depth, w.text = w.lo, 0, t.names
	w.moveTo(w.env.node.Name)
}

// expectedInEnvelope is Expected for the phases from inEnvelope on.
func (s *State) expectedInEnvelope() (items []string) {
	n := s.env.node
	switch {
	case s.phase == inTags:
		return s.expectedInTags()
	case s.phase == inName && s.BetweenCharacters() && !s.textCanEnd():
		return s.describeWords()
	case s.phase == inName:
		return s.describeBytes()
	case n.Role != script.Structure:
		return []string{"text in valid UTF-8 that opens no forbidden call"}
	case n.Name != nil:
		return s.text.describe("tool")
	case n.Answer != nil:
		start := s.env.turn.find(s.env.turn.Answer).Start()
		return start.Expected()
	}
	if items = s.describeBytes(); n.Accepts {
		items = append(items, "the end of the text")
	}
	return items
}
