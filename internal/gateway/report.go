package gateway

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/aura-gateway/aura/internal/store"
	"github.com/aura-gateway/aura/internal/task"
	"github.com/aura-gateway/aura/internal/tenancy"
	"github.com/aura-gateway/aura/internal/wire"
)

const (
	// MaxReportRows is the most that one usage report may have.
	MaxReportRows = 200_000
	// reportRowBytes is about what a row takes, in the map and in the sorted list, besides its names.
	reportRowBytes = 400
	// tenantsAtOnce hides the round trips of many small tenants.
	tenantsAtOnce = 8
)

var errReportTooLarge = wire.Invalidf("the report would have more than %d rows; ask for fewer days, one tenant, or fewer columns in by", MaxReportRows)

// ReportQuery asks for usage from the day of one time to that of another, both included.
type ReportQuery struct {
	From, To time.Time
	By       Grouping
}

// Grouping says what a report keeps apart.
type Grouping struct{ Day, Tenant, User, Agent, Model bool }

// ReportRow is a sum of model calls. What the report does not keep apart is zero.
type ReportRow struct {
	reportKey
	store.Counts
}

type reportKey struct {
	Day                        store.Day
	Tenant, User, Agent, Model string
}

// USD is the row's cost.
func (r *ReportRow) USD() float64 { return dollars(r.Nanos) }

func dollars(nanos int64) float64 { return float64(nanos) / store.NanosPerUSD }

// UsageReport sums the ledger for an operator: that of one tenant or, with no name, of all that the operator manages.
func (g *Gateway) UsageReport(ctx context.Context, call *Call, tenant string, query ReportQuery) ([]*ReportRow, error) {
	operating := func(tenant string) tenancy.Target { return tenancy.Target{Owner: task.Caller{Tenant: tenant}} }
	if tenant != "" {
		if err := g.ActFor(call, tenancy.Operate, operating(tenant)); err != nil {
			return nil, err
		}
		return g.report(ctx, call, []string{tenant}, nil, query)
	}
	tenants, err := g.Store.LedgerTenants(ctx)
	if err != nil {
		return nil, explain(err, "")
	}
	for _, listed := range g.Directory.Load().Managed(&call.Actor) {
		tenants = append(tenants, listed.Name)
	}
	slices.Sort(tenants)
	tenants = slices.DeleteFunc(slices.Compact(tenants), func(name string) bool { return call.Actor.Authorize(tenancy.Operate, operating(name)) != nil })
	return g.report(ctx, call, tenants, nil, query)
}

// OwnUsageReport sums the caller's rows of the ledger.
func (g *Gateway) OwnUsageReport(ctx context.Context, call *Call, query ReportQuery) ([]*ReportRow, error) {
	return g.report(ctx, call, []string{call.Caller.Tenant}, &call.Caller.User, query)
}

func (g *Gateway) report(ctx context.Context, call *Call, tenants []string, user *string, query ReportQuery) ([]*ReportRow, error) {
	now := time.Now()
	// Another replica's clock may be in tomorrow already.
	from, to := max(store.DayOf(query.From), store.OldestMonth(now)), min(store.DayOf(query.To), store.DayOf(now)+1)
	sums := &reportSums{by: query.By, rows: map[reportKey]*ReportRow{}, weigh: g.footprintOf(call).Grow}
	scans, ctx := errgroup.WithContext(ctx)
	scans.SetLimit(tenantsAtOnce)
	for _, tenant := range tenants {
		scans.Go(func() error {
			return g.Store.ScanLedger(ctx, store.LedgerQuery{Tenant: tenant, User: user, From: from, To: to}, func(row *store.LedgerRow) error {
				return sums.add(tenant, row)
			})
		})
	}
	if err := scans.Wait(); err != nil {
		return nil, explain(err, "")
	}
	slices.SortFunc(sums.list, func(a, b *ReportRow) int {
		return cmp.Or(cmp.Compare(a.Day, b.Day), strings.Compare(a.Tenant, b.Tenant), strings.Compare(a.User, b.User),
			strings.Compare(a.Agent, b.Agent), strings.Compare(a.Model, b.Model))
	})
	return sums.list, nil
}

// reportSums is a report in the making.
type reportSums struct {
	by    Grouping
	weigh func(bytes int) error

	mu   sync.Mutex
	rows map[reportKey]*ReportRow
	list []*ReportRow
}

func (s *reportSums) add(tenant string, row *store.LedgerRow) error {
	only := func(wanted bool, name string) string {
		if wanted {
			return name
		}
		return ""
	}
	key := reportKey{
		Tenant: only(s.by.Tenant, tenant), User: only(s.by.User && row.User != store.Nameless, row.User),
		Agent: only(s.by.Agent, row.Agent), Model: only(s.by.Model, row.Model),
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var sum *ReportRow
	for _, used := range row.Days {
		if s.by.Day {
			key.Day, sum = used.Day, nil
		}
		if sum == nil {
			sum = s.rows[key]
		}
		if sum == nil {
			if len(s.list) == MaxReportRows {
				return errReportTooLarge
			}
			if err := s.weigh(reportRowBytes + len(row.User) + len(row.Agent) + len(row.Model)); err != nil {
				return err
			}
			sum = &ReportRow{reportKey: key}
			s.rows[key], s.list = sum, append(s.list, sum)
		}
		sum.Add(used.Counts)
	}
	return nil
}
