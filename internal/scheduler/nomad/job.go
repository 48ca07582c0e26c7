package nomad

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/egret-stream/egret/scheduler"
)

const (
	// templateGroup has count 0, and a name that no container can have. It holds the task that new groups copy,
	// keeps a job without containers valid, and can change without replacing any allocation.
	templateGroup = "_template"

	// taskName is short because it is part of socket paths, which have about 100 bytes.
	taskName = "egret"

	metaFormat     = "egret_format"     // on the job, which it marks as Egret's
	metaSubmission = "egret_submission" // on the job: tells it from others that had or get its name
	metaVariables  = "egret_variables"  // on the job: the paths of the variables that containers read
	metaRevision   = "egret_revision"   // on the template: new each time, as Nomad ignores a job that has not changed
	metaContainer  = "egret_container"  // on a container's group: the scheduler.Container, in JSON

	// metricsService is where Prometheus finds containers. Its tags are the job's labels and container=NAME.
	metricsService = "egret-metrics"

	programMB   = 192 // the disk that is reserved for a download
	nodeName    = "${node.unique.name}"
	jobFormat   = "1"
	killTimeout = 30 * time.Second // the most that agents allow by default
)

func ours(job *api.Job) bool {
	return job != nil && job.Meta[metaFormat] != "" && job.LookupTaskGroup(templateGroup) != nil
}

func sameSubmission(a, b *api.Job) bool {
	return ours(a) && ours(b) && a.Meta[metaSubmission] == b.Meta[metaSubmission]
}

// newJob returns a job without containers. Its own fields never change, since that would replace every allocation.
func (s *Scheduler) newJob(job scheduler.Job) *api.Job {
	template := &api.TaskGroup{
		Name:     new(templateGroup),
		Count:    new(0),
		Networks: []*api.NetworkResource{{DynamicPorts: []api.Port{{Label: "peer"}, {Label: "http"}}}},
		// A crash loop waits for the next interval, and is never given up.
		RestartPolicy: &api.RestartPolicy{
			Mode: new("delay"), Attempts: new(5), Interval: new(5 * time.Second), Delay: new(250 * time.Millisecond),
		},
		// This is for a task that cannot be started at all. Older versions of Nomad allow no shorter delay.
		ReschedulePolicy: &api.ReschedulePolicy{
			Unlimited: new(true), Attempts: new(0), Interval: new(time.Duration(0)),
			DelayFunction: new("exponential"), Delay: new(5 * time.Second), MaxDelay: new(30 * time.Second),
		},
		Migrate: &api.MigrateStrategy{
			MaxParallel: new(1), HealthCheck: new("task_states"),
			MinHealthyTime: new(time.Second), HealthyDeadline: new(5 * time.Minute),
		},
		EphemeralDisk: &api.EphemeralDisk{SizeMB: new(64)},
		Tasks:         []*api.Task{s.newTask(job)},
	}
	if job.Download != nil {
		*template.EphemeralDisk.SizeMB += programMB
	}
	if len(job.Labels) > 0 {
		service := &api.Service{Name: metricsService, Provider: "nomad", PortLabel: "http"}
		for _, name := range slices.Sorted(maps.Keys(job.Labels)) {
			service.Tags = append(service.Tags, name+"="+job.Labels[name])
		}
		template.Services = []*api.Service{service}
	}
	return &api.Job{
		ID:          &job.Name,
		Name:        &job.Name,
		Type:        new(api.JobTypeService),
		Datacenters: s.config.Datacenters,
		NodePool:    nonZero(s.config.NodePool),
		Priority:    nonZero(s.config.Priority),
		Constraints: s.constraints(),
		Meta: map[string]string{
			metaFormat: jobFormat, metaSubmission: rand.Text(), metaDollar: "$",
			metaVariables: strings.Join(environmentPaths(job), " "),
		},
		Update:     &api.UpdateStrategy{MaxParallel: new(0)}, // no deployments: Egret orders its own changes
		TaskGroups: []*api.TaskGroup{template},
	}
}

func (s *Scheduler) constraints() (all []*api.Constraint) {
	for _, c := range s.config.Constraints {
		all = append(all, c.forNomad())
	}
	if kernel, arch, ok := strings.Cut(s.config.Platform, "/"); ok {
		all = append(all,
			Constraint{Attribute: kernelAttribute, Value: kernel}.forNomad(),
			Constraint{Attribute: archAttribute, Value: arch}.forNomad())
	}
	return all
}

// nonZero leaves a zero value to Nomad's default.
func nonZero[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}

// newGroup returns the group for a container of job.
func newGroup(job *api.Job, c scheduler.Container) (*api.TaskGroup, error) {
	description, err := json.Marshal(c)
	if err != nil {
		return nil, err
	}
	group := *job.LookupTaskGroup(templateGroup)
	group.Name, group.Count = &c.Name, new(1)
	group.Meta = map[string]string{metaContainer: string(description)}

	task := *group.Tasks[0]
	task.Resources = &api.Resources{CPU: new(megahertz(c.Resources.CPU)), MemoryMB: new(mebibytes(c.Resources.Memory))}
	task.Templates = secretTemplates(job, c.Name)
	group.Tasks = []*api.Task{&task}

	if len(group.Services) > 0 {
		service := *group.Services[0]
		service.Tags = append(slices.Clone(service.Tags), "container="+c.Name)
		group.Services = []*api.Service{&service}
	}

	group.Constraints = slices.Clone(group.Constraints)
	for _, node := range c.Avoid {
		if node != "" {
			group.Constraints = append(group.Constraints, api.NewConstraint(nodeName, "!=", node))
		}
	}
	if c.Prefer != "" {
		// Nomad averages an affinity with its bin-packing score, so a reward for this node would lose to a
		// well-filled one. A penalty on all the others cannot.
		group.Affinities = []*api.Affinity{api.NewAffinity(nodeName, "!=", c.Prefer, -100)}
	}
	return &group, nil
}

// containerGroups returns the groups of a job's containers, in a slice of their own.
func containerGroups(job *api.Job) []*api.TaskGroup {
	return slices.DeleteFunc(slices.Clone(job.TaskGroups), func(g *api.TaskGroup) bool { return *g.Count == 0 })
}

func containerOf(group *api.TaskGroup) (c scheduler.Container, err error) {
	if err := json.Unmarshal([]byte(group.Meta[metaContainer]), &c); err != nil || c.Name != *group.Name {
		return c, fmt.Errorf("its group %s was not made by Egret; remove that group, or kill the job", *group.Name)
	}
	return c, nil
}

// revise returns a new revision of job, whose containers are the given groups.
//
// Its other groups stay, with count 0. Nomad's drainer looks only at the groups that a job has, so it would never
// see the allocation of a deleted one end, and the node would be draining until its deadline.
func revise(job *api.Job, groups []*api.TaskGroup) *api.Job {
	template := *job.LookupTaskGroup(templateGroup)
	template.Meta = map[string]string{metaRevision: rand.Text()}
	revised := *job
	revised.TaskGroups = append([]*api.TaskGroup{&template}, groups...)
	for _, group := range job.TaskGroups {
		if revised.LookupTaskGroup(*group.Name) == nil {
			emptied := *group
			emptied.Count = new(0)
			revised.TaskGroups = append(revised.TaskGroups, &emptied)
		}
	}
	return &revised
}

// prune deletes from job the groups that revise has emptied, once their allocations have ended.
func prune(job *api.Job, allocations []*api.AllocationListStub) {
	job.TaskGroups = slices.DeleteFunc(job.TaskGroups, func(g *api.TaskGroup) bool {
		running := func(a *api.AllocationListStub) bool { return a.TaskGroup == *g.Name && !ended(a) }
		return *g.Count == 0 && *g.Name != templateGroup && !slices.ContainsFunc(allocations, running)
	})
}

func revision(job *api.Job) string {
	return job.LookupTaskGroup(templateGroup).Meta[metaRevision]
}
