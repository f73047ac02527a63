package redis

import (
	"context"
	"encoding/binary"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
)

// These follow lua/ledger.lua.
const (
	wholeTenant  = "tenant"
	digestLength = 22
	recordBytes  = 41
	// pageBytes is about the size of a page whose users were there every day.
	pageBytes = 64 << 10
)

// pagesInFlight bounds what a report holds, and how long Redis works on it before it turns to others.
const pagesInFlight = 16

var (
	ledgerScript     = newScript(evenIfFull, "ledger")
	readLedgerScript = newScript(readOnly, "ledger")
)

// ledgerMonth runs the actions of lua/ledger.lua on one month of one tenant.
type ledgerMonth struct {
	store  *Store
	tenant string
	keys   *shard
	first  store.Day
}

func (s *Store) ledgerMonth(tenant string, day store.Day) ledgerMonth {
	return ledgerMonth{s, tenant, s.accountShard(tenant), day.Month()}
}

func (m ledgerMonth) read(ctx context.Context, bytes int, action string, arguments ...any) pending {
	return m.store.run(ctx, reading(m.tenant, bytes), readLedgerScript, m.keys, append([]any{action, int64(m.first), 0}, arguments...)...)
}

func (m ledgerMonth) write(ctx context.Context, action string, arguments ...any) (row, error) {
	common := []any{action, int64(m.first), time.Until(m.first.Expiry()).Milliseconds()}
	return m.store.run(ctx, writing(m.tenant, 0), ledgerScript, m.keys, append(common, arguments...)...).row(ctx)
}

// pages returns the range of pages that has the rows of a user's digest, or of wholeTenant. It may be empty.
func (m ledgerMonth) pages(ctx context.Context, owner string) (first, last int64, err error) {
	reply, err := m.read(ctx, 0, "locate", owner).row(ctx)
	if err != nil {
		return 0, -1, err
	}
	last = reply.number(0)
	if owner == wholeTenant {
		return 0, last, nil
	}
	return max(last, 0), last, nil
}

func withLength(text string) string { return strconv.Itoa(len(text)) + ":" + text }

// cutLength undoes withLength. Damaged text gives what there is of it.
func cutLength(field string) (text, rest string) {
	digits, rest, _ := strings.Cut(field, ":")
	length, _ := strconv.Atoi(digits)
	length = min(max(length, 0), len(rest))
	return rest[:length], rest[length:]
}

func spentIn(reply row, err error) (store.Spent, error) {
	if err != nil {
		return store.Spent{}, err
	}
	from := func(i int) store.Spend {
		return store.Spend{TokensToday: reply.number(i), NanosToday: reply.number(i + 1), NanosMonth: reply.number(i + 2)}
	}
	return store.Spent{Tenant: from(0), User: from(3), Uncounted: reply.number(6) >= store.LedgerUsers}, nil
}

// Charge implements store.Ledger.
func (s *Store) Charge(ctx context.Context, c *store.Charge) (store.Spent, error) {
	if err := s.enrol(ctx, c.Tenant, c.Day); err != nil {
		return store.Spent{}, err
	}
	field := digest(c.User) + withLength(c.User) + withLength(c.Agent) + c.Model
	return spentIn(s.ledgerMonth(c.Tenant, c.Day).write(ctx, "charge", int64(c.Day), field, c.Series, c.Number,
		store.LateChargeWindow.Milliseconds(), c.Began.UnixMicro(), store.LedgerUsers, c.Calls, c.Input, c.CachedInput, c.Output, c.Nanos))
}

// enrol adds a tenant to LedgerTenants, once a day.
func (s *Store) enrol(ctx context.Context, tenant string, day store.Day) error {
	if last, _ := s.enrolled.Load(tenant); last == day {
		return nil
	}
	_, err := ledgerMonth{s, tenant, s.meta, day.Month()}.write(ctx, "enrol", int64(day), tenant, int64(store.OldestMonth(time.Now())))
	if err == nil {
		s.enrolled.Store(tenant, day)
	}
	return err
}

// Spent implements store.Ledger.
func (s *Store) Spent(ctx context.Context, caller task.Caller, today store.Day) (store.Spent, error) {
	return spentIn(s.ledgerMonth(caller.Tenant, today).read(ctx, 0, "spent", int64(today), digest(caller.User)).row(ctx))
}

// LedgerTenants implements store.Ledger.
func (s *Store) LedgerTenants(ctx context.Context) (names []string, err error) {
	reply, err := ledgerMonth{store: s, keys: s.meta}.read(ctx, 0, "tenants").row(ctx)
	for i := range reply {
		names = append(names, reply.text(i))
	}
	return names, err
}

// ScanLedger implements store.Ledger.
func (s *Store) ScanLedger(ctx context.Context, query store.LedgerQuery, visit func(*store.LedgerRow) error) error {
	owner := wholeTenant
	if query.User != nil {
		owner = digest(*query.User)
	}
	for day := query.From.Month(); day <= query.To; day = day.NextMonth() {
		err := s.ledgerMonth(query.Tenant, day).scan(ctx, owner, func(found *store.LedgerRow) error { return query.Offer(found, visit) })
		if err != nil {
			return err
		}
	}
	return nil
}

func (m ledgerMonth) scan(ctx context.Context, owner string, visit func(*store.LedgerRow) error) error {
	next, last, err := m.pages(ctx, owner)
	if err != nil {
		return err
	}
	var found store.LedgerRow
	for asked := []pending(nil); next <= last || len(asked) > 0; asked = asked[1:] {
		for ; next <= last && len(asked) < pagesInFlight; next++ {
			asked = append(asked, m.read(ctx, pageBytes, "page", next))
		}
		page, err := asked[0].row(ctx)
		for i := 0; err == nil && i < len(page); i += 2 {
			m.decode(page.text(i), page.bytes(i+1), &found)
			err = visit(&found)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (m ledgerMonth) decode(field string, records []byte, found *store.LedgerRow) {
	found.User, field = cutLength(field[min(digestLength, len(field)):])
	found.Agent, found.Model = cutLength(field)
	for found.Days = found.Days[:0]; len(records) >= recordBytes; records = records[recordBytes:] {
		number := func(i int) int64 { return int64(math.Float64frombits(binary.LittleEndian.Uint64(records[1+8*i:]))) }
		found.Days = append(found.Days, store.DayCounts{
			Day:    m.first + store.Day(records[0]),
			Counts: store.Counts{Calls: number(0), Input: number(1), CachedInput: number(2), Output: number(3), Nanos: number(4)},
		})
	}
}

// AnonymizeUsage implements store.Ledger.
func (s *Store) AnonymizeUsage(ctx context.Context, scope store.Scope) error {
	if scope.ContextID != "" {
		return nil
	}
	owner, now := wholeTenant, time.Now()
	if !scope.WholeTenant {
		owner = digest(scope.User)
	}
	_, err := s.ledgerMonth(scope.Tenant, store.DayOf(now)).write(ctx, "mark_erased", owner, now.UnixMicro(), store.LateChargeWindow.Milliseconds())
	// Another replica's clock may be in tomorrow already.
	for day := store.OldestMonth(now); err == nil && day <= store.DayOf(now)+1; day = day.NextMonth() {
		err = s.ledgerMonth(scope.Tenant, day).anonymize(ctx, owner)
	}
	return err
}

func (m ledgerMonth) anonymize(ctx context.Context, owner string) error {
	first, last, err := m.pages(ctx, owner)
	for page := max(first, 1); err == nil && page <= last; page++ {
		_, err = m.write(ctx, "anonymize", page, owner)
	}
	return err
}
