package main

// debeziumInputEntrants times apply alone: on a connector's topics, and as its limit on capture's json topics of the
// same rows. The first two entrants fill those topics off the clock, and every run reads them as a group of its own.
func (r *rig) debeziumInputEntrants(s scenario, runs int, withLimit bool) []*entrant {
	if runs == 0 {
		return nil
	}
	reader := func(of string, m mode) *job {
		j := r.newJob(s)
		j.topicPrefix, j.scenario.mode = of, m
		return j
	}
	connector, pipeline := r.newConnector(s), r.newJob(s)
	pipeline.scenario.mode = mode{kafka: "  partitions: 1\n"} // as the connector has
	all := []*entrant{{copier: connector, contender: peer, feeds: true}}
	if withLimit {
		all = append(all, &entrant{copier: pipeline, contender: limit, feeds: true})
	}
	for range runs {
		all = append(all, &entrant{copier: reader(connector.name, s.mode), contender: millrace})
		if withLimit {
			all = append(all, &entrant{copier: reader(pipeline.name, mode{}), contender: limit})
		}
	}
	return all
}
