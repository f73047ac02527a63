package server

// ServesConsole reports whether the console is mounted. It is a client of the A2A routes.
func (s *Server) ServesConsole() bool { return s.Settings.EnableA2A && !s.Settings.DisableConsole }

func consoleRoutes() []Route { return nil }
