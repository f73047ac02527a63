package server

import (
	"net/http"

	"github.com/gin-gonic/gin"

	"github.com/aura-gateway/aura/internal/task"
)

func (x *roundTrip) eraseAsOperator() error {
	user, named := x.Params.Get("user")
	return x.erased(x.server.EraseAsOperator(x.ctx, &x.call, task.Caller{Tenant: x.Param("tenant"), User: user}, !named))
}

func (x *roundTrip) eraseConversation() error {
	return x.erased(x.server.EraseConversation(x.ctx, &x.call, x.Param("contextId")))
}

func (x *roundTrip) erased(conversations int, err error) error {
	if err == nil {
		x.JSON(http.StatusOK, gin.H{"conversations": conversations})
	}
	return err
}
