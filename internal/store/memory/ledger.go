package memory

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
)

// ledger implements store.Ledger.
type ledger struct {
	ledgerMu     sync.Mutex
	tenantMonths *table[tenantMonth, *monthTotals]
	userMonths   *table[userMonth, *monthRows]
	// usersOf has the keys of userMonths by tenant.
	usersOf map[anyText]map[userMonth]struct{}
	// serials has the last number of each series. It is not saved, since a series ends with its process.
	serials map[uint64]uint64
	// erasures has when each account was last anonymized.
	erasures map[string]time.Time
	// prunedOn is the day on which old months were last dropped.
	prunedOn store.Day
	room     ledgerRoom
}

type tenantMonth struct {
	Tenant anyText   `json:"tenant"`
	Month  store.Day `json:"month"`
}

type userMonth struct {
	tenantMonth
	User anyText `json:"user"`
}

// runningTotal is a month's spend as of the latest Day on which there was any.
type runningTotal struct {
	Day store.Day `json:"day"`
	store.Spend
}

type monthTotals struct {
	runningTotal
	Users int `json:"users"`
}

type monthRows struct {
	runningTotal
	Rows []ledgerRow `json:"rows"`
}

type ledgerRow struct {
	Agent anyText           `json:"agent"`
	Model anyText           `json:"model"`
	Days  []store.DayCounts `json:"days"`
}

func (l *ledger) openLedger(s *Store, logger *slog.Logger) {
	l.room = newLedgerRoom(s, logger)
	l.tenantMonths = newTable[tenantMonth, *monthTotals](s, "spent", &l.ledgerMu)
	l.userMonths = newTable[userMonth, *monthRows](s, "ledger", &l.ledgerMu)
	l.usersOf, l.serials, l.erasures = map[anyText]map[userMonth]struct{}{}, map[uint64]uint64{}, map[string]time.Time{}
}

func (t runningTotal) on(day store.Day) store.Spend {
	if day > t.Day {
		return store.Spend{NanosMonth: t.NanosMonth}
	}
	return t.Spend
}

func (t *runningTotal) add(used store.DayCounts) {
	if used.Day >= t.Day {
		t.Day, t.Spend = used.Day, t.on(used.Day)
		t.TokensToday += used.Input + used.Output
		t.NanosToday += used.Nanos
	}
	t.NanosMonth += used.Nanos
}

// addToRow returns how much the heap grows.
func (m *monthRows) addToRow(agent, model anyText, used store.DayCounts) (bytes int64) {
	at := slices.IndexFunc(m.Rows, func(row ledgerRow) bool { return row.Agent == agent && row.Model == model })
	if at < 0 {
		at, m.Rows = len(m.Rows), append(m.Rows, ledgerRow{Agent: agent, Model: model})
		bytes = int64(ledgerRowBytes + len(agent) + len(model))
	}
	row := &m.Rows[at]
	if day := slices.IndexFunc(row.Days, func(other store.DayCounts) bool { return other.Day == used.Day }); day >= 0 {
		row.Days[day].Add(used.Counts)
		return bytes
	}
	row.Days = append(row.Days, used)
	return bytes + ledgerDayBytes
}

// changing returns a table's row, which it makes if need be, and has it saved as it will be when the lock is released.
func changing[K comparable, V any](t *table[K, *V], key K) *V {
	row := t.rows[key]
	if row == nil {
		row = new(V)
	}
	t.set(key, row)
	return row
}

func monthOf(caller task.Caller, day store.Day) userMonth {
	return userMonth{tenantMonth{anyText(caller.Tenant), day.Month()}, anyText(caller.User)}
}

// addCharge also reports whether the ledger has changed in size.
func (l *ledger) addCharge(charge *store.Charge) (_ store.Spent, resized bool) {
	key := monthOf(charge.Caller, charge.Day)
	l.ledgerMu.Lock()
	defer l.ledgerMu.Unlock()
	if charge.Number > l.serials[charge.Series] {
		l.serials[charge.Series] = charge.Number
		l.countLocked(key, charge)
		l.pruneLocked(time.Now())
	}
	return l.spentLocked(key, charge.Day), len(l.room.unreported) > 0
}

func (l *ledger) countLocked(key userMonth, charge *store.Charge) {
	tenant := changing(l.tenantMonths, key.tenantMonth)
	tenant.add(charge.DayCounts)
	overtaken := func(account string) bool { return l.erasures[account].After(charge.Began) }
	hasRoom := l.makeLedgerRoomLocked(key.tenantMonth)
	switch {
	case l.userMonths.rows[key] != nil:
	case !hasRoom, tenant.Users >= store.LedgerUsers, overtaken(store.UserAccount(charge.Caller)), overtaken(charge.Tenant):
		key.User = store.Nameless
	default:
		tenant.Users++
	}
	user := l.changingUserLocked(key)
	user.add(charge.DayCounts)
	l.room.add(key.Tenant, user.addToRow(anyText(charge.Agent), anyText(charge.Model), charge.DayCounts))
}

func (l *ledger) pruneLocked(now time.Time) {
	today := store.DayOf(now)
	if today == l.prunedOn {
		return
	}
	l.prunedOn = today
	maps.DeleteFunc(l.erasures, func(_ string, at time.Time) bool { return now.Sub(at) > store.LateChargeWindow })
	oldest := store.OldestMonth(now)
	for key := range l.tenantMonths.rows {
		if key.Month < oldest {
			l.tenantMonths.delete(key)
		}
	}
	for key := range l.userMonths.rows {
		if key.Month < oldest {
			l.dropUserLocked(key)
		}
	}
}

// Spent implements store.Ledger.
func (l *ledger) Spent(_ context.Context, caller task.Caller, today store.Day) (store.Spent, error) {
	l.ledgerMu.Lock()
	defer l.ledgerMu.Unlock()
	return l.spentLocked(monthOf(caller, today), today), nil
}

func (l *ledger) spentLocked(key userMonth, today store.Day) (spent store.Spent) {
	if tenant := l.tenantMonths.rows[key.tenantMonth]; tenant != nil {
		spent.Tenant = tenant.on(today)
		spent.Uncounted = tenant.Users >= store.LedgerUsers || l.room.warnedIn[key.Tenant] >= key.Month && !l.room.fitsUser(key.Tenant)
	}
	if user := l.userMonths.rows[key]; user != nil {
		spent.User, spent.Uncounted = user.on(today), false
	}
	return spent
}

// ScanLedger implements store.Ledger. It takes the lock for one user at a time, so that a report holds up no charge.
func (l *ledger) ScanLedger(_ context.Context, query store.LedgerQuery, visit func(*store.LedgerRow) error) error {
	var found store.LedgerRow
	visitUser := func(key userMonth) error {
		l.ledgerMu.Lock()
		defer l.ledgerMu.Unlock()
		user := l.userMonths.rows[key]
		for i := 0; user != nil && i < len(user.Rows); i++ {
			row := &user.Rows[i]
			found = store.LedgerRow{User: string(key.User), Agent: string(row.Agent), Model: string(row.Model), Days: append(found.Days[:0], row.Days...)}
			if err := query.Offer(&found, visit); err != nil {
				return err
			}
		}
		return nil
	}
	for _, key := range l.monthsIn(query) {
		if err := visitUser(key); err != nil {
			return err
		}
	}
	return nil
}

func (l *ledger) monthsIn(query store.LedgerQuery) (keys []userMonth) {
	first := query.From.Month()
	if query.User != nil {
		for month := first; month <= query.To; month = month.NextMonth() {
			keys = append(keys, monthOf(task.Caller{Tenant: query.Tenant, User: *query.User}, month))
		}
		return keys
	}
	l.ledgerMu.Lock()
	defer l.ledgerMu.Unlock()
	for key := range l.usersOf[anyText(query.Tenant)] {
		if key.Month >= first && key.Month <= query.To {
			keys = append(keys, key)
		}
	}
	return keys
}

// LedgerTenants implements store.Ledger.
func (l *ledger) LedgerTenants(context.Context) (names []string, _ error) {
	l.ledgerMu.Lock()
	defer l.ledgerMu.Unlock()
	for tenant := range l.usersOf {
		names = append(names, string(tenant))
	}
	return names, nil
}

func (l *ledger) anonymize(scope store.Scope) {
	if scope.ContextID != "" {
		return
	}
	account := store.UserAccount(scope.Caller)
	if scope.WholeTenant {
		account = scope.Tenant
	}
	l.ledgerMu.Lock()
	defer l.ledgerMu.Unlock()
	l.erasures[account] = time.Now()
	l.dropNamesLocked(anyText(scope.Tenant), func(key userMonth) bool {
		return scope.HasCaller(task.Caller{Tenant: scope.Tenant, User: string(key.User)})
	})
}

// dropNamesLocked adds the chosen users' months to those with no name, and returns how many there were.
func (l *ledger) dropNamesLocked(tenant anyText, chosen func(userMonth) bool) (dropped int) {
	for key := range l.usersOf[tenant] {
		if key.User == store.Nameless || !chosen(key) {
			continue
		}
		nameless := l.changingUserLocked(userMonth{key.tenantMonth, store.Nameless})
		for _, row := range l.userMonths.rows[key].Rows {
			for _, used := range row.Days {
				l.room.add(tenant, nameless.addToRow(row.Agent, row.Model, used))
			}
		}
		l.dropUserLocked(key)
		dropped++
	}
	return dropped
}

func (l *ledger) changingUserLocked(key userMonth) *monthRows {
	isNew := l.userMonths.rows[key] == nil
	user := changing(l.userMonths, key)
	if isNew {
		l.indexLocked(key)
	}
	return user
}

func (l *ledger) indexLocked(key userMonth) {
	l.room.add(key.Tenant, l.userMonths.rows[key].heapBytes(key))
	if l.usersOf[key.Tenant] == nil {
		l.usersOf[key.Tenant] = map[userMonth]struct{}{}
	}
	l.usersOf[key.Tenant][key] = struct{}{}
}

func (l *ledger) dropUserLocked(key userMonth) {
	l.room.add(key.Tenant, -l.userMonths.rows[key].heapBytes(key))
	l.userMonths.delete(key)
	delete(l.usersOf[key.Tenant], key)
	if len(l.usersOf[key.Tenant]) == 0 {
		delete(l.usersOf, key.Tenant)
	}
}

// indexLedger is called once the tables are restored.
func (l *ledger) indexLedger() {
	for key := range l.userMonths.rows {
		l.indexLocked(key)
	}
}
