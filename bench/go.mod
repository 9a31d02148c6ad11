module github.com/tarski/tarski/bench

go 1.26.0

require github.com/tarski/tarski v0.0.0

replace github.com/tarski/tarski => ../
