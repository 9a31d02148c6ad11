package classify

import "reflect"

// Revealer is a view that is made masked, so that forgetting about it shows too little and never too much.
type Revealer interface {
	// Reveal puts the real values back. Doing so twice changes nothing.
	Reveal()
}

// Reveal reveals every view in what pointer leads to, through exported fields, pointers and slices.
func Reveal(pointer any) { reveal(reflect.ValueOf(pointer)) }

func reveal(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		reveal(v.Elem())
	case reflect.Slice:
		for i := 0; i < v.Len() && v.Type().Elem().Kind() != reflect.Uint8; i++ {
			reveal(v.Index(i))
		}
	case reflect.Struct:
		if view, ok := reflect.TypeAssert[Revealer](v.Addr()); ok {
			view.Reveal()
		}
		for i := range v.NumField() {
			if v.Type().Field(i).IsExported() {
				reveal(v.Field(i))
			}
		}
	}
}
