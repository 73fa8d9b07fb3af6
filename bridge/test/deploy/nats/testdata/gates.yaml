gates:
  default: {user: EBR_INSTALL_USER, mode: plain}
  crew: {user: CREW_INSTALL, mode: fenced, extract: CREWX, replicat: CREWR, trail: cr}
