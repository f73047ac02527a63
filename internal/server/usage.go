package server

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/aura-gateway/aura/internal/gateway"
	"github.com/aura-gateway/aura/internal/wire"
)

// usageRequest is the query string of either usage route.
type usageRequest struct {
	gateway.ReportQuery
	csv bool
}

func (x *roundTrip) readUsageRequest(defaultBy string) (request usageRequest, err error) {
	date := func(name string, fallback time.Time) (time.Time, error) {
		day, err := time.Parse(time.DateOnly, cmp.Or(x.Query(name), fallback.Format(time.DateOnly)))
		if err != nil {
			return day, wire.Invalidf("%s must be a date such as 2027-01-31", name)
		}
		return day, nil
	}
	request.To, err = date("to", time.Now().UTC())
	if err != nil {
		return request, err
	}
	request.From, err = date("from", request.To.AddDate(0, 0, 1-request.To.Day()))
	if err != nil {
		return request, err
	}
	if request.From.After(request.To) {
		return request, wire.Invalidf("from is after to, which is today if it is left out")
	}
	by := &request.By
	columns := map[string]*bool{"day": &by.Day, "tenant": &by.Tenant, "user": &by.User, "agent": &by.Agent, "model": &by.Model}
	for name := range strings.SplitSeq(cmp.Or(strings.Join(x.QueryArray("by"), ","), defaultBy), ",") {
		wanted := columns[strings.TrimSpace(name)]
		if wanted == nil {
			return request, wire.Invalidf("by takes any of tenant, user, agent, model and day, with commas between them")
		}
		*wanted = true
	}
	if !slices.Contains([]string{"", "json", "csv"}, x.Query("format")) {
		return request, wire.Invalidf("format must be json or csv")
	}
	request.csv = x.Query("format") == "csv"
	return request, nil
}

func (x *roundTrip) usageReport() error {
	request, err := x.readUsageRequest("tenant")
	if err != nil {
		return err
	}
	rows, err := x.server.UsageReport(x.ctx, &x.call, x.Query("tenant"), request.ReportQuery)
	if err == nil {
		x.sendUsage(request, rows, gin.H{})
	}
	return err
}

func (x *roundTrip) usage() error {
	request, err := x.readUsageRequest("agent,model")
	if err != nil {
		return err
	}
	tenant, user, err := x.server.QuotaUse(x.ctx, &x.call)
	if err != nil {
		return err
	}
	rows, err := x.server.OwnUsageReport(x.ctx, &x.call, request.ReportQuery)
	if err != nil {
		return err
	}
	reply, own := meters(tenant, true), meters(user, user.Limits.LimitsTurns())
	reply["tenant"], reply["user"], own["name"] = x.call.Caller.Tenant, own, x.call.Caller.User
	x.sendUsage(request, rows, reply)
	return nil
}

func meters(use gateway.QuotaUse, countsTurns bool) gin.H {
	used, limits := use.Used, use.Limits
	all := gin.H{
		"tokens_per_day": meter(used.TokensPerDay, limits.TokensPerDay),
		"usd_per_day":    meter(used.USDPerDay, limits.USDPerDay),
		"usd_per_month":  meter(used.USDPerMonth, limits.USDPerMonth),
	}
	if countsTurns {
		all["requests_per_minute"] = meter(used.RequestsPerMinute, limits.RequestsPerMinute)
		all["max_concurrent_tasks"] = meter(used.MaxConcurrentTasks, limits.MaxConcurrentTasks)
	}
	return all
}

func meter[N int | int64 | float64](used, limit N) gin.H {
	if limit == 0 {
		return gin.H{"used": used}
	}
	return gin.H{"used": used, "limit": limit}
}

// sendUsage adds the report to a reply, or sends it alone as CSV.
func (x *roundTrip) sendUsage(request usageRequest, rows []*gateway.ReportRow, reply gin.H) {
	table := usageTable{columnsFor(request.By), rows}
	from, to := request.From.Format(time.DateOnly), request.To.Format(time.DateOnly)
	if request.csv {
		x.Header("Content-Disposition", `attachment; filename="usage-`+from+"-to-"+to+`.csv"`)
		x.Data(http.StatusOK, "text/csv; charset=utf-8", table.csv())
		return
	}
	reply["from"], reply["to"], reply["rows"] = from, to, table
	x.JSON(http.StatusOK, reply)
}
