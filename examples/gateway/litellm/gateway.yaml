model_list:
  - model_name: chat-up
    litellm_params:
      model: hosted_vllm/mock
      api_base: os.environ/UPSTREAM_V1
      api_key: mock
  - model_name: anth-up
    litellm_params:
      model: anthropic/claude-sonnet-4-5-20250929
      api_base: os.environ/UPSTREAM
      api_key: mock
litellm_settings:
  telemetry: false
  num_retries: 0
router_settings:
  num_retries: 0
  disable_cooldowns: true
