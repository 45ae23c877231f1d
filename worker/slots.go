package worker

import (
	"context"
	"sync"

	sdk "go.temporal.io/sdk/worker"
)

// slots limits the tasks on a worker. Unlike the SDK's own limit it can be
// overdrawn, by attempts that keep running after their activity has gone.
type slots struct {
	size int

	mu    sync.Mutex
	used  int
	freed chan struct{} // closed, and replaced, when a slot comes back
}

func newSlots(size int) *slots { return &slots{size: size, freed: make(chan struct{})} }

func (s *slots) tuner() (sdk.WorkerTuner, error) {
	options := sdk.CompositeTunerOptions{ActivitySlotSupplier: s}
	for _, supplier := range []*sdk.SlotSupplier{
		&options.WorkflowSlotSupplier, &options.LocalActivitySlotSupplier, &options.NexusSlotSupplier, &options.SessionActivitySlotSupplier,
	} {
		var err error
		if *supplier, err = sdk.NewFixedSizeSlotSupplier(256); err != nil {
			return nil, err
		}
	}
	return sdk.NewCompositeTuner(options)
}

// add takes slots whether or not they are free, or with a negative count gives them back.
func (s *slots) add(count int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.used += count
	if count < 0 {
		close(s.freed)
		s.freed = make(chan struct{})
	}
}

// take takes a free slot, or gives the channel that tells of the next one.
func (s *slots) take() (*sdk.SlotPermit, <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.used >= s.size {
		return nil, s.freed
	}
	s.used++
	return &sdk.SlotPermit{}, nil
}

func (s *slots) ReserveSlot(ctx context.Context, _ sdk.SlotReservationInfo) (*sdk.SlotPermit, error) {
	for {
		permit, freed := s.take()
		if permit != nil {
			return permit, nil
		}
		select {
		case <-freed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (s *slots) TryReserveSlot(sdk.SlotReservationInfo) *sdk.SlotPermit {
	permit, _ := s.take()
	return permit
}

func (s *slots) MarkSlotUsed(sdk.SlotMarkUsedInfo) {}
func (s *slots) ReleaseSlot(sdk.SlotReleaseInfo)   { s.add(-1) }
func (s *slots) MaxSlots() int                     { return s.size }
