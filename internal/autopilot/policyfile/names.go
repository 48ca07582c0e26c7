package policyfile

import "github.com/egret-stream/egret/healthmgr/policy"

// The names that are built in, which package healthmgr declares and a test keeps in step.

func diagnoses() []string {
	return []string{"under_provisioned", "over_provisioned", "crowded_container", "slow_host", "skew", "hot_key",
		"external_bottleneck", "stalled", "crash_loop", "commit_stalled", "watermark_stuck",
		"cluster_full", "at_limit", "no_data",
		"manual"}
}

// resolvers are the actions that change something.
func resolvers() []string {
	return []string{"scale", "repack", "reschedule", "rebalance", "undo", "restart"}
}

func outcomes() []string {
	return []string{"pending", "helped", "no_effect", "worse", "failed", "advised", "noted"}
}

func events() []string {
	return append(append(append(diagnoses(), resolvers()...), "hold"), outcomes()...)
}

func forbiddable() []string { return append(resolvers(), "scale_up", "scale_down") }

func modes() []string {
	return []string{string(policy.Auto), string(policy.Advise), string(policy.Off)}
}

func onErrors() []string { return []string{string(Keep), string(Fire), string(Ignore)} }
