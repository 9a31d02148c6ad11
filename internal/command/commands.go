package command

import "github.com/spf13/cobra"

// addCommands gives root the whole command line, under the headings that its help shows.
func (e *env) addCommands(root *cobra.Command) {
	under := func(heading string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: heading, Title: heading + ":"})
		for _, cmd := range commands {
			cmd.GroupID = heading
		}
		root.AddCommand(commands...)
	}
	under("Write an app", demoCommand(e), initCommand(e), checkCommand(e), verifyCommand(e), planCommand(e), schemaCommand(e))
	under("Run it", appendCommand(e), e.logs(runCommand(e)), e.logs(serveCommand(e)), mcpCommand(e), toolsCommand(e), workflowsCommand(e))
	under("See what happened, and why", factsCommand(e), logCommand(e), whyCommand(e), whyNotCommand(e), replayCommand(e))
	under("Unstick work", effectsCommand(e), reconcileCommand(e), holdsCommand(e), queueCommand(e))
	under("Look after the store", lineageCommand(e), blobsCommand(e), backupCommand(e), restoreCommand(e), storeCommand(e), snapshotsCommand(e), clusterCommand(e))
	const last = "About this program"
	under(last, versionCommand(e), completionCommand(e))
	root.SetHelpCommandGroupID(last)
}

// group makes a command that only has others under it.
func group(name, short string, members ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, Args: cobra.ArbitraryArgs, RunE: func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return cmd.Help()
		}
		var names []string
		for _, member := range cmd.Commands() {
			names = append(names, member.Name())
		}
		return usage(cmd, "there is no command %.40q", args[0]).Suggest(args[0], names)
	}}
	cmd.AddCommand(members...)
	return cmd
}
