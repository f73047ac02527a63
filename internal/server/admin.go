package server

import (
	"maps"
	"net/http"
	"slices"

	"github.com/gin-gonic/gin"
)

const adminPrefix = "/admin/"

// adminRoutes are for operators, on every server. A handler knows only that its caller is some operator: it
// reaches a tenant's data through Gateway.ActFor, which checks that the operator manages that tenant.
func adminRoutes() []Route {
	route := func(method, path, name string, handle func(*roundTrip) error) Route {
		return Route{Method: method, Path: adminPrefix + "v1" + path, binding: bindingPlain, name: name, handle: handle}
	}
	return []Route{
		route(http.MethodGet, "/tenants", "admin_tenants", (*roundTrip).managedTenants),
		route(http.MethodDelete, "/tenants/{tenant}", "admin_erase_tenant", (*roundTrip).eraseAsOperator),
		route(http.MethodDelete, "/tenants/{tenant}/users/{user}", "admin_erase_user", (*roundTrip).eraseAsOperator),
		route(http.MethodGet, "/tasks", "admin_tasks", (*roundTrip).surveyTasks),
		route(http.MethodGet, "/tasks/{id}", "admin_task", forOwner((*roundTrip).inspectTask)),
		route(http.MethodGet, "/tasks/{id}/results/{blob}", "admin_result", forOwner((*roundTrip).wholeResult)),
		route(http.MethodPost, "/tasks/{id}:cancel", "admin_cancel", forOwner((*roundTrip).cancelForOwner)),
		route(http.MethodGet, "/usage", "admin_usage", (*roundTrip).usageReport),
	}
}

func (x *roundTrip) managedTenants() error {
	tenants := []gin.H{}
	for _, tenant := range x.server.Directory.Load().Managed(&x.call.Actor) {
		users := []gin.H{}
		for _, name := range slices.Sorted(maps.Keys(tenant.Users)) {
			users = append(users, gin.H{"name": name, "groups": append([]string{}, tenant.Users[name]...)})
		}
		tenants = append(tenants, gin.H{"name": tenant.Name, "users": users})
	}
	x.JSON(http.StatusOK, gin.H{"tenants": tenants})
	return nil
}
