package policy

// WithoutEntries gives the root's guardrails, networks and settings, with other sources in place of its own.
func (p *Policy) WithoutEntries(sources ...*SourceSpec) *Policy {
	bare := &Policy{
		Version: p.Version, Guardrails: p.Guardrails, Settings: p.Settings, Sources: sources, networks: p.networks, usesRegion: p.usesRegion,
	}
	bare.index()
	return bare
}
