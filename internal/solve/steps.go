package solve

// Steps returns the work spent on the current question, for a caller that bounds many questions together.
func (s *Solver) Steps() int { return s.steps }
