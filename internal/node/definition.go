package node

// Definition is a piece of the user's code, which adds itself to a Config.
type Definition func(c *Config) error

// Unseal turns a tarski.Definition into a Definition. Package tarski sets it, once, as it is
// initialised. Only that package can call the method that does so, and to export the method would
// put a Config, for which users have no use, in the public API of every definition.
var Unseal func(public any) Definition

// Definitions unseals each tarski.Definition, a type that this package is too low to name.
func Definitions[Public any](public ...Public) []Definition {
	all := make([]Definition, len(public))
	for i, d := range public {
		all[i] = Unseal(d)
	}
	return all
}
