package memory

import (
	"context"
	"log/slog"
	"time"

	"github.com/aura-gateway/aura/internal/share"
	"github.com/aura-gateway/aura/internal/store"
)

// What a user's month costs on the heap besides its names, with the slack of maps and slices. A test holds these against
// the runtime's own figures.
const (
	userMonthBytes = 280
	ledgerRowBytes = 80
	ledgerDayBytes = 72
)

// ledgerRoom counts the ledger against the store's budget, of which it may take half. Charges cannot be refused, so a
// tenant with no room keeps its totals and loses detail: first the users' names in its oldest months, and then those of
// new users. ledger.ledgerMu guards it.
type ledgerRoom struct {
	limit share.Limit
	used  int64
	held  map[anyText]int64
	// unreported has the changes in held that the store's budget has yet to count.
	unreported map[anyText]int64
	// namedFrom is the first month in which a tenant that has run out of room may still have named users, and warnedIn
	// is the month in which the log last said that it has no room for new ones.
	namedFrom, warnedIn map[anyText]store.Day
	logger              *slog.Logger
}

func newLedgerRoom(s *Store, logger *slog.Logger) ledgerRoom {
	return ledgerRoom{
		limit: share.Limit{Capacity: s.limit.Capacity / 2, Shared: s.limit.Shared}, logger: logger,
		held: map[anyText]int64{}, unreported: map[anyText]int64{}, namedFrom: map[anyText]store.Day{}, warnedIn: map[anyText]store.Day{},
	}
}

func (r *ledgerRoom) add(tenant anyText, bytes int64) {
	if bytes == 0 {
		return
	}
	r.used += bytes
	r.held[tenant] += bytes
	r.unreported[tenant] += bytes
	if r.held[tenant] == 0 {
		delete(r.held, tenant)
		delete(r.namedFrom, tenant)
		delete(r.warnedIn, tenant)
	}
}

func (r *ledgerRoom) fitsUser(tenant anyText) bool {
	return r.limit.Allows(r.used, r.held[tenant], userMonthBytes)
}

func (m *monthRows) heapBytes(key userMonth) int64 {
	bytes := userMonthBytes + len(key.Tenant) + len(key.User)
	for _, row := range m.Rows {
		bytes += ledgerRowBytes + len(row.Agent) + len(row.Model) + ledgerDayBytes*len(row.Days)
	}
	return int64(bytes)
}

// makeLedgerRoomLocked reports whether a tenant's ledger can take another user in a month. Earlier months make room.
func (l *ledger) makeLedgerRoomLocked(current tenantMonth) bool {
	tenant := current.Tenant
	for !l.room.fitsUser(tenant) {
		month := max(l.room.namedFrom[tenant], store.OldestMonth(time.Now()))
		if month >= current.Month {
			if l.room.warnedIn[tenant] < month {
				l.room.warnedIn[tenant] = month
				l.room.logger.Warn("the usage ledger is full, so new users count without a name, and those with a budget of their own are refused; raise --memory-store-bytes", "tenant", tenant)
			}
			return false
		}
		l.room.namedFrom[tenant] = month.NextMonth()
		if l.dropNamesLocked(tenant, func(key userMonth) bool { return key.Month == month }) > 0 {
			l.room.logger.Warn("the usage ledger is full, so a past month lost its users' names; raise --memory-store-bytes", "tenant", tenant, "month", month)
		}
	}
	return true
}

// Charge implements store.Ledger.
func (s *Store) Charge(_ context.Context, charge *store.Charge) (store.Spent, error) {
	spent, resized := s.addCharge(charge)
	if resized {
		s.countLedger()
	}
	return spent, nil
}

// AnonymizeUsage implements store.Ledger.
func (s *Store) AnonymizeUsage(_ context.Context, scope store.Scope) error {
	s.anonymize(scope)
	s.countLedger()
	return nil
}

// countLedger pins in the store's budget what the ledger has gained, and frees what it has lost.
func (s *Store) countLedger() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ledgerMu.Lock()
	changes := s.room.unreported
	s.room.unreported = map[anyText]int64{}
	s.ledgerMu.Unlock()
	for name, bytes := range changes {
		t := s.tenantLocked(string(name))
		s.accountLocked(t, usage{bytes: bytes, pinned: bytes})
		s.makeRoomLocked(t, 0)
	}
}
