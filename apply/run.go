package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/millrace-cdc/millrace/apply/internal/consume"
	"github.com/millrace-cdc/millrace/pkg/control"
	"github.com/millrace-cdc/millrace/pkg/service"
)

// run is the data path. A member of the group reads the tables' topics, reduces each batch to the last change
// per key, and writes it to the target together with its marks, until it is stopped or fails.
//
// After a passing error, run is called again. A member starts from the marks in the target, so that is all the recovery.
func (p *process) run(ctx context.Context) error {
	if err := p.checkOnce(ctx); err != nil {
		return err
	}
	member, err := p.newMember(ctx)
	if err != nil {
		return err
	}
	err = member.Run(ctx)
	p.joined = true
	if err == nil || service.IsPassing(err) || ctx.Err() != nil {
		return err
	}
	return p.afterFault(ctx, member, err)
}

// checkOnce checks the prerequisites, unless an earlier run has found them.
func (p *process) checkOnce(ctx context.Context) error {
	if p.checked {
		return nil
	}
	_, restarting, _ := consume.LastRestart(ctx, p.Kafka.Kafka, p.target) // what is wrong with Kafka shows below
	list := checkAll(ctx, p.Config, atStart)
	if err := list.Err(); err != nil && restarting { // the tables at fault may be on their way out
		return service.Passing(err)
	} else if err != nil {
		return err
	}
	list.Warn()
	p.checked = true
	return nil
}

func (p *process) newMember(ctx context.Context) (*consume.Member, error) {
	member := &consume.Member{Kafka: p.Kafka.Kafka, Target: p.target, Watch: &p.watch, First: !p.joined}
	if p.DeadLetters.Enabled {
		if err := p.letters.Create(ctx); err != nil {
			return nil, err
		}
		member.DeadLetters = p.letters
	}
	if p.Input == FromDebezium {
		client, err := p.registry()
		if err != nil {
			return nil, err
		}
		member.Debezium = &consume.Debezium{Registry: client}
	}
	return member, nil
}

// afterFault decides whether a lasting fault stops the service. It does not if capture sends every table
// again, since what could not be applied then no longer matters. With on_gap: resync, a gap asks for that.
func (p *process) afterFault(ctx context.Context, member *consume.Member, fault error) error {
	gap := errors.Is(fault, control.ErrGap)
	if gap && p.Input == FromDebezium {
		return fmt.Errorf("%w. To repair it, have Debezium snapshot the tables again, and start with another kafka.group and schema of target.table", fault)
	}
	repairing, err := member.SkipToRestart(ctx)
	switch {
	case err == nil && repairing:
		return service.Passing(fault)
	case !gap:
		return fault
	case err != nil:
		return err
	case p.OnGap == control.ResyncOnGap:
		err = control.Request{All: true}.Send(ctx, p.Name, p.Kafka.Kafka)
		return service.Passing(errors.Join(fault, err))
	}
	return control.WithRepair(fault)
}
