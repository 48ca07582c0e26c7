scrape_configs:
  - job_name: egret
    # ../prometheus.nomad.hcl writes this file, with the labels that nomad_sd_configs would give.
    file_sd_configs:
      - files: [containers.yml]
    relabel_configs:
      - {source_labels: [__meta_nomad_service], regex: egret-metrics, action: keep}
      - {source_labels: [__meta_nomad_tags], regex: '.*,role=([^,]*),.*', target_label: role}
      - {source_labels: [__meta_nomad_tags], regex: '.*,env=([^,]*),.*', target_label: env}
      # A container's own series have the next two already. This gives them to `up`, so that a silent one has a name.
      - {source_labels: [__meta_nomad_tags], regex: '.*,topology=([^,]*),.*', target_label: topology}
      - {source_labels: [__meta_nomad_tags], regex: '.*,container=c(\d+),.*', target_label: container}
      - {source_labels: [__meta_nomad_tags], regex: '.*,container=master-.*', target_label: container, replacement: '0'}
    metric_relabel_configs:
      - {regex: exported_(topology|container), action: labeldrop}
