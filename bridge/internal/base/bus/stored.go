package bus

import "context"

// MessageCount is how many messages the two streams have ever taken. While it stays
// the same, so does every journal and queue. It fails as [Bus.Verify] does.
func (b *Bus) MessageCount(ctx context.Context) (total uint64, err error) {
	for _, want := range streamConfigs(0) {
		info, err := b.verify(ctx, want)
		if err != nil {
			return 0, err
		}
		total += info.State.LastSeq
	}
	return total, nil
}
