package main

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/tarski/tarski/internal/command"
)

// indented matches a run of the lines that help text sets off from its prose.
var indented = regexp.MustCompile(`(?m)(^  .*\n?)+`)

func commandsPage() string {
	root := command.Tree()
	p := newPage("Commands", "`tarski COMMAND --help` prints the same. [The command line](../cli.md) covers output, exit status and how a command finds its store.")
	for _, group := range root.Groups() {
		var overview [][]string
		for _, cmd := range root.Commands() {
			if cmd.GroupID == group.ID {
				overview = append(overview, []string{"[" + quoted(cmd.Name()) + "](#tarski-" + cmd.Name() + ")", cmd.Short})
			}
		}
		p.paragraph("%s", group.Title)
		p.table([]string{"command", "does"}, overview)
	}
	p.paragraph("## Flags for every command")
	p.flags(root.PersistentFlags())
	for _, cmd := range root.Commands() {
		p.command("##", cmd)
	}
	return p.String()
}

func (p *page) command(level string, cmd *cobra.Command) {
	p.paragraph("%s %s", level, cmd.CommandPath())
	if cmd.Use != cmd.Name() {
		p.paragraph("    %s", strings.TrimSuffix(cmd.UseLine(), " [flags]"))
	}
	p.paragraph("%s", indented.ReplaceAllStringFunc(cmp.Or(cmd.Long, cmd.Short+"."), func(lines string) string {
		return "```\n" + strings.TrimRight(lines, "\n") + "\n```" + lines[len(strings.TrimRight(lines, "\n")):]
	}))
	p.flags(cmd.LocalFlags())
	for _, member := range cmd.Commands() {
		p.command(level+"#", member)
	}
}

func (p *page) flags(set *pflag.FlagSet) {
	var rows [][]string
	set.VisitAll(func(f *pflag.Flag) {
		value, meaning := pflag.UnquoteUsage(f)
		name, fallback := quoted(strings.TrimSpace("--"+f.Name+" "+strings.ToUpper(value))), f.DefValue
		if f.Shorthand != "" {
			name = quoted("-"+f.Shorthand) + ", " + name
		}
		if slices.Contains([]string{"0", "0s", "false", "[]"}, fallback) {
			fallback = ""
		}
		if !f.Hidden {
			rows = append(rows, []string{name, quoted(fallback), meaning})
		}
	})
	p.table([]string{"flag", "default", "meaning"}, rows)
}
