package command

import (
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tarski/tarski/examples"
)

func initCommand(e *env) *cobra.Command {
	cmd := &cobra.Command{
		Use: "init DIR", Short: "Make a working app, with sample observations and fixtures", Args: takes(1, 1),
		Long: "Make a working app in DIR, with sample observations and fixtures. No file is ever overwritten.",
	}
	template := cmd.Flags().String("template", examples.Default, "the `name` of the example to copy: "+strings.Join(examples.Names(), ", "))
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		dir := filepath.Clean(args[0])
		if err := examples.Write(*template, dir); err != nil {
			return err
		}
		if err := linkSchemas(*template, dir); err != nil {
			return err
		}
		if e.json {
			return e.printJSON(map[string]string{"app": dir, "template": *template})
		}
		e.printf("made the %s app in %s", *template, dir)
		if examples.HasGuide(*template) {
			e.printSteps("Its "+examples.Guide+" says how to connect it. Its fixtures need no account:", firstSteps(dir)...)
			return nil
		}
		e.printSteps("It pays through a stand-in provider. Start that in another terminal:", "tarski demo provider")
		e.printSteps("Then, in this one:", append(firstSteps(dir),
			"export "+examples.Credential+"=stand-in-token",
			"tarski run "+examples.Sample,
			"tarski facts "+examples.Issued)...)
		return nil
	}
	return cmd
}

func firstSteps(dir string) (steps []string) {
	if strings.HasPrefix(dir, "-") {
		dir = "./" + dir
	}
	if dir != "." {
		steps = append(steps, "cd "+shellWord(dir))
	}
	return append(steps, "tarski verify")
}

func (e *env) printSteps(heading string, steps ...string) {
	e.printf("")
	e.printf("%s", heading)
	for _, step := range steps {
		e.printf("  %s", step)
	}
}
