package node

// Definition is a piece of the user's code, which adds itself to a Config.
type Definition func(c *Config) error

// Unseal turns a tarski.Definition into a Definition. Package tarski sets it: the method that does
// so is not exported, since users have no use for a Config.
var Unseal func(public any) Definition

// Definitions unseals each tarski.Definition, a type that this package is too low to name.
func Definitions[Public any](public ...Public) []Definition {
	all := make([]Definition, len(public))
	for i, d := range public {
		all[i] = Unseal(d)
	}
	return all
}
