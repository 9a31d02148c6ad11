package record

// The kinds that a restore from a backup leaves in a lineage.
const (
	KindRestored     = "runtime.restored"
	KindRestoreEnded = "runtime.restore_ended"
	// KindForeseen names identities that are in doubt whenever they are admitted.
	KindForeseen = "runtime.restore_foreseen"
	// KindDoubted says that an open effect may have gone on in the time that a restore lost.
	KindDoubted = "effect.doubted"
)
