package main

import "path/filepath"

func chartsSuite(s *session) error {
	for _, target := range []struct{ title, repository, dir string }{
		{"the Jenkins chart", "jenkins-charts", "_kustomize/jenkins-plain"},
		{"the OpenLDAP chart under an overlay", "helm-charts", "_kustomize/openldap-overlay"},
	} {
		repository, err := s.corpus(target.repository)
		if err != nil {
			return err
		}
		with := func(program string) work {
			return s.commands(buildOf(program, filepath.Join(repository, target.dir), "--enable-helm"))
		}
		if _, err := s.compare("`build` of "+target.title, kustomizePeer+" with Helm 4.2.0", with("kustomize"), with(s.landfall)); err != nil {
			return err
		}
	}
	return nil
}
