package streamlet

import "github.com/egret-stream/egret/engine"

// A Pair is two tuples with the same key in the same window. In an outer join, one of them may be nil.
type Pair[L, R any] struct {
	Left  *L `json:"left"`
	Right *R `json:"right"`
}

// Join gives, as each window closes, every pair of a left and a right tuple that lie in it and have the same key.
// It keeps the tuples until then. Both sides must have event time, or neither.
func Join[K comparable, L, R any](left Keyed[K, L], right Keyed[K, R], name string, w Window, options ...Option) Streamlet[Windowed[K, Pair[L, R]]] {
	return join(left, right, name, w, false, false, options)
}

// LeftJoin is [Join], and also gives each left tuple that has no partner.
func LeftJoin[K comparable, L, R any](left Keyed[K, L], right Keyed[K, R], name string, w Window, options ...Option) Streamlet[Windowed[K, Pair[L, R]]] {
	return join(left, right, name, w, true, false, options)
}

// RightJoin is [Join], and also gives each right tuple that has no partner.
func RightJoin[K comparable, L, R any](left Keyed[K, L], right Keyed[K, R], name string, w Window, options ...Option) Streamlet[Windowed[K, Pair[L, R]]] {
	return join(left, right, name, w, false, true, options)
}

// OuterJoin is [Join], and also gives each tuple of either side that has no partner.
func OuterJoin[K comparable, L, R any](left Keyed[K, L], right Keyed[K, R], name string, w Window, options ...Option) Streamlet[Windowed[K, Pair[L, R]]] {
	return join(left, right, name, w, true, true, options)
}

type sides[L, R any] struct {
	Left  []L
	Right []R
}

func (s *sides[L, R]) merge(later sides[L, R]) {
	s.Left, s.Right = append(s.Left, later.Left...), append(s.Right, later.Right...)
}

func join[K comparable, L, R any](left Keyed[K, L], right Keyed[K, R], name string, w Window, loneLeft, loneRight bool, options []Option) Streamlet[Windowed[K, Pair[L, R]]] {
	lefts, rights := left.fields(), right.fields()
	bolt := engine.AddWindowedBolt[K](left.t, name, w, (*sides[L, R]).merge, configure(left.t, name, options).engine...)
	engine.HandleWindowed(bolt, lefts, func(s *sides[L, R], l L) { s.Left = append(s.Left, l) })
	engine.HandleWindowed(bolt, rights, func(s *sides[L, R], r R) { s.Right = append(s.Right, r) })
	out := engine.AddStream[Windowed[K, Pair[L, R]]](bolt, "default")
	bolt.OnResult(func(c *engine.Context, w Windowed[K, sides[L, R]]) error {
		ls, rs := w.Value.Left, w.Value.Right
		for i := range ls {
			for j := range rs {
				out.Emit(c, withValue(w, Pair[L, R]{&ls[i], &rs[j]}))
			}
			if loneLeft && len(rs) == 0 {
				out.Emit(c, withValue(w, Pair[L, R]{Left: &ls[i]}))
			}
		}
		for j := 0; loneRight && len(ls) == 0 && j < len(rs); j++ {
			out.Emit(c, withValue(w, Pair[L, R]{Right: &rs[j]}))
		}
		return nil
	})
	return Of(out)
}
