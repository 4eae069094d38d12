# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# The agent's settings, from its own library. Puppet.settings.use is never called, since it makes folders.

module NodeCert
  class InvalidConfig < StandardError
    attr_reader :line

    def initialize(problem, line)
      super(problem)
      @line = line
    end
  end

  class Settings
    AS_WRITTEN = %w[
      certname confdir vardir ssldir hostcert hostprivkey hostpubkey localcacert hostcrl passfile csr_attributes
      environment agent_catalog_run_lockfile agent_disabled_lockfile lastrunfile
    ].freeze
    # Puppet checks a value only when it is read. Every run reads these, and the paths of SECTIONS_IN_USE.
    READ_IN_A_RUN = %w[
      always_retry_plugins ca_refresh_interval certificate_revocation crl_refresh_interval default_schedules
      digest_algorithm disable_i18n environment_timeout evaltrace exclude_unchanged_resources fact_name_length_soft_limit
      fact_value_length_soft_limit graph hostcert_renewal_interval http_connect_timeout http_debug http_extra_headers
      http_keepalive_timeout http_read_timeout ignore_plugin_errors ignoreschedules include_legacy_facts
      manage_internal_file_permissions maximum_uid maxwaitforcert maxwaitforlock mkusers noop
      number_of_facts_soft_limit payload_soft_limit preprocess_deferred priority profile report report_port
      resubmit_facts rich_data runinterval runtimeout statettl strict strict_environment_mode summarize
      top_level_facts_soft_limit use_cached_catalog use_last_environment use_srv_records waitforlock
      write_catalog_summary
    ].freeze
    SECTIONS_IN_USE = [:main, :agent, :ssl].freeze
    # A finding may have to name one of these, with its line.
    NAMED_IN_FINDINGS = %w[server ca_server server_list use_srv_records ciphers environment node_name_fact].freeze
    # The puppet command starts in the mode of a user, so a fault under [user] stops the agent too.
    RUN_MODES = [:user, :agent].freeze
    HOST_NAME_FACTS = %w[hostname fqdn].freeze

    attr_reader :log

    # `launch` has the agent's `command_line`, and the `defaults` that the place of its puppet.conf implies.
    def initialize(launch)
      @launch = launch
      @log = []
      require 'puppet'
      collect_log
      load_settings
    end

    def [](name)
      Puppet.settings.include?(name.to_sym) ? Puppet[name.to_sym] : nil
    rescue StandardError, SystemStackError => e
      cause = e.is_a?(SystemStackError) ? 'its $variables refer to each other' : e.message
      raise InvalidConfig.new("#{name} cannot be read#{": #{cause}" unless name == 'http_proxy_password'}", line_of(name))
    end

    def path
      confdir = @launch['command_line']['confdir'] || Puppet::Util::RunMode[:agent].conf_dir
      @launch['command_line']['config'] || File.join(confdir, 'puppet.conf')
    end

    def set?(name)
      return false unless Puppet.settings.include?(name.to_sym)

      # Puppet 3 has no way to ask.
      Puppet.settings.respond_to?(:set_by_config?) ? Puppet.settings.set_by_config?(name.to_sym) : !line_of(name).nil?
    end

    # The settings that the value names as $variables. Before 3.5, Puppet has no way to ask.
    def variables_in(name)
      return [] unless Puppet.settings.include?(name.to_sym) && Puppet.settings.respond_to?(:values)

      Puppet.settings.values(nil, :agent).lookup(name.to_sym).to_s.scan(/\$\{?(\w+)/).flatten
    end

    def describe
      refused = refused_values
      unless self['certname'] =~ /\A[ -.0-~]+\z/
        raise InvalidConfig.new('certname must be printable ASCII without a slash, and not empty', line_of('certname'))
      end

      described = Hash[AS_WRITTEN.map { |name| [name, self[name].to_s] }]
      described.merge(
        'node_name' => node_name,
        'hostcsr' => File.join(self['requestdir'], "#{self['certname']}.pem"),
        'ssl_lockfile' => self['ssl_lockfile'] || File.join(self['ssldir'], 'ssl.lock'),
        'dns_alt_names' => self['dns_alt_names'].to_s.split(',').map(&:strip).reject(&:empty?),
        'certificate_revocation' => revocation,
        'ca_fingerprint' => self['ca_fingerprint'].to_s,
        'key_type' => (for_a_new_key('key_type') || 'rsa').to_s,
        'keylength' => (for_a_new_key('keylength') || 4096).to_i,
        'named_curve' => self['named_curve'] || 'prime256v1',
        'runinterval' => self['runinterval'].to_i,
        'hostcert_renewal_interval' => self['hostcert_renewal_interval'].to_i,
        'refused_values' => refused,
        'lines' => Hash[NAMED_IN_FINDINGS.select { |name| set?(name) }.map { |name| [name, line_of(name)] }],
        'explicit' => %w[certname key_type keylength named_curve].select { |name| set?(name) }
      )
    end

    # Any other fact may be one that only a real run loads.
    def node_name
      fact = self['node_name_fact'].to_s
      (HOST_NAME_FACTS.include?(fact) && Facter.value(fact)) || self['node_name_value']
    end

    # Whether the agent has the HTTP client that came with 6.13.
    def http_client?
      Puppet.version.to_i >= 6 && defined?(Puppet::HTTP::Client) && defined?(Puppet::HTTP::Service::Compiler)
    end

    def tls_context
      OpenSSL::SSL::SSLContext.new.tap { |context| context.ciphers = self['ciphers'] if set?('ciphers') }
    end

    def extra_headers
      Hash[(self['http_extra_headers'] || []).select { |_name, value| value && !value.empty? }]
    end

    # The folders that each run makes if they are missing, by their settings.
    def folders
      @folders ||= Hash[Puppet.settings.map { |name, setting| [name.to_s, self[name.to_s]] if folder?(setting) }.compact.select(&:last)]
    end

    # The files without which no run succeeds, by their settings.
    def written_files
      Hash[%w[ssl_lockfile agent_catalog_run_lockfile statefile].map { |name| [name, self[name]] }.select(&:last)]
    end

    # As settings.py has them, and the folders that are still to be made.
    def written_paths
      caches = !self['noop'] && !(set?('catalog_cache_terminus') && self['catalog_cache_terminus'].to_s.empty?)
      catalog = caches ? [File.join(self['client_datadir'], 'catalog', "#{node_name}.json")] : []
      missing = folders.values.reject { |path| File.directory?(path) }
      written_files.values + catalog + folders_in_place_of_files + missing
    end

    # Each run begins by setting these modes, and ends if it cannot. On Windows, a mode is no plain number.
    def wrong_modes
      return [] if File::ALT_SEPARATOR || !self['manage_internal_file_permissions']

      Puppet.settings.map do |name, setting|
        next unless path?(setting) && setting.mode

        path = self[name.to_s].to_s
        wanted = setting.mode.is_a?(String) ? setting.mode.to_i(8) : setting.mode
        path if File.exist?(path) && File.stat(path).mode & 0o7777 != wanted
      end.compact
    end

    # The line that counts for the agent: in [agent], or else in [main].
    def line_of(name)
      section = 'main'
      lines = {}
      config_lines.each_with_index do |line, index|
        section = line[/\A\s*\[(\w+)\]/, 1] || section
        lines[section] ||= index + 1 if line[/\A\s*(\w+)\s*=/, 1] == name.to_s
      end
      lines['agent'] || lines['main'] || lines['user']
    end

    def revocation
      value = self['certificate_revocation'].to_s
      value == 'true' ? 'chain' : value
    end

    # The agent never falls back from server_list to server.
    def server_routes
      by_dns('_x-puppet._tcp') + (listed.empty? ? [route(self['server'], port)] : listed)
    end

    # SRV records outrank ca_server, which outranks server_list.
    def ca_routes
      own = by_dns('_x-puppet-ca._tcp')
      configured = set?('ca_server') || listed.empty? ? [route(self['ca_server'], self['ca_port'])] : listed
      (own.empty? ? by_dns('_x-puppet._tcp') : own) + configured
    end

    def proxy(route)
      rules = defined?(Puppet::HTTP::Proxy) ? Puppet::HTTP::Proxy : old_proxy_rules
      return nil unless rules.http_proxy_host
      return nil if rules.respond_to?(:no_proxy?) && rules.no_proxy?("https://#{route['host']}:#{route['port']}")

      login = rules.respond_to?(:http_proxy_user) ? [rules.http_proxy_user, rules.http_proxy_password] : [nil, nil]
      [rules.http_proxy_host, rules.http_proxy_port.to_i] + login
    end

    private

    # Raises for a value that every run reads. The others stop only the service, or only some runs.
    def refused_values
      refused = []
      Puppet.settings.each do |name, setting|
        begin
          self[name.to_s] if set?(name.to_s)
        rescue InvalidConfig => e
          raise if path?(setting) || READ_IN_A_RUN.include?(name.to_s)
          refused << { 'name' => name.to_s, 'line' => e.line }
        end
      end
      refused
    end

    # An agent that has a key never reads these, and so works whatever they say.
    def for_a_new_key(name)
      self[name]
    rescue InvalidConfig
      raise unless File.exist?(self['hostprivkey'])
    end

    # Each run tries to make these files, even one that it would not read.
    def folders_in_place_of_files
      names = Puppet.settings.select { |_, setting| path?(setting) && setting.instance_of?(Puppet::Settings::FileSetting) }.map(&:first)
      names.map { |name| self[name.to_s].to_s }.select { |path| File.directory?(path) }
    end

    def path?(setting)
      setting.is_a?(Puppet::Settings::FileSetting) && SECTIONS_IN_USE.include?(setting.section)
    end

    def folder?(setting)
      setting.is_a?(Puppet::Settings::DirectorySetting) && SECTIONS_IN_USE.include?(setting.section)
    end

    def collect_log
      log = @log
      Puppet::Util::Log.newdesttype(:nodecert) do
        define_method(:handle) { |entry| log << entry.message.to_s if [:err, :warning].include?(entry.level) }
      end
      Puppet::Util::Log.newdestination(:nodecert)
    end

    def load_settings
      settings = Puppet.settings
      settings.initialize_global_settings(command_line)
      discarded = log.find { |message| message.start_with?('Could not parse') }
      raise discard_error(discarded) if discarded

      enter_run_modes
      Puppet.push_context(Puppet.base_context(settings)) if Puppet.respond_to?(:base_context)
    rescue InvalidConfig
      raise
    rescue StandardError => e
      raise InvalidConfig.new(e.message, line_named_in(NodeCert.as_text(e.message)))
    end

    # As it enters a mode, Puppet makes the missing parents of its confdir, vardir, logdir and codedir, and has no switch
    # against that. So for that moment such a setting names the first of its missing parents.
    def enter_run_modes
      settings = Puppet.settings
      paths = Hash[RUN_MODES.flat_map { |mode| folders_without_parent(mode) }.map { |name| [name, Puppet[name]] }]
      paths.each { |name, path| settings.handlearg("--#{name}", first_missing(path)) }
      RUN_MODES.each do |mode|
        settings.preferred_run_mode = mode.to_s
        settings.initialize_app_defaults(defaults_of(mode))
      end
      paths.each { |name, path| settings.handlearg("--#{name}", path) }
    end

    # A Puppet that cannot override a default is too old to make folders.
    def folders_without_parent(mode)
      return [] unless Puppet.settings.respond_to?(:override_default)

      Puppet.settings.preferred_run_mode = mode.to_s
      defaults_of(mode).each { |name, value| Puppet.settings.override_default(name, value) unless name == :run_mode }
      Puppet::Settings::REQUIRED_APP_SETTINGS.reject { |name| File.exist?(File.dirname(Puppet[name])) }
    end

    # On Windows, not even the drive may exist.
    def first_missing(path)
      parent = File.dirname(path)
      File.exist?(parent) || parent == path ? path : first_missing(parent)
    end

    def defaults_of(mode)
      defaults = Puppet::Settings.app_defaults_for_run_mode(Puppet::Util::RunMode[mode])
      @launch['defaults'].each { |name, value| defaults[name.to_sym] = value if Puppet.settings.include?(name.to_sym) }
      defaults
    end

    def command_line
      known = @launch['command_line'].select { |name, _value| Puppet.settings.include?(name.to_sym) }
      known.map do |name, value|
        # Puppet would take the first line of such a value, and drop the rest in silence.
        raise InvalidConfig.new("#{name} holds a line break", nil) if value =~ /[\r\n]/
        next "--#{name}=#{value}" unless Puppet.settings.boolean?(name.to_sym)

        value == 'false' ? "--no-#{name}" : "--#{name}"
      end
    end

    # Puppet's own message quotes the line, which may hold a password.
    def discard_error(message)
      # The number comes last, after the quoted line.
      section = NodeCert.as_text(message)[/Illegal section '(\w+)'/, 1]
      named = section ? first_line { |each| each.strip == "[#{section}]" } : NodeCert.as_text(message)[/(?:line:? |:)(\d+)\)?\z/, 1]
      line = (named || line_that_is_no_utf8 || line_with_odd_braces || 1).to_i
      text = config_lines[line - 1].to_s.strip.unpack('H6').first
      reason = 'the line is neither a setting, a comment, nor the header of a known section'
      reason = 'braces may hold only owner, group and mode (write $name, not ${name})' if line == line_with_odd_braces
      reason = 'the line is not UTF-8' if line == line_that_is_no_utf8
      reason = 'the file starts with a byte order mark (BOM)' if text == 'efbbbf'
      reason = 'the file is UTF-16, not UTF-8' if text.start_with?('fffe', 'feff')
      reason = "a comment must start with '#', not ';'" if text.start_with?('3b')
      InvalidConfig.new("#{reason}, so Puppet discards the whole file", line)
    end

    def line_that_is_no_utf8
      first_line { |line| !line.force_encoding('UTF-8').valid_encoding? }
    end

    # For these, Puppet names no line.
    def line_with_odd_braces
      first_line do |line|
        options = line[/\A\s*\w+\s*=[^{]*\{([^}]+)\}/, 1]
        options && !options.strip.split(',').all? { |each| each =~ /\A\s*((owner|group)\s*=\s*\w+|mode\s*=\s*\d+)\s*\z/ }
      end
    end

    def first_line(&condition)
      index = config_lines.index(&condition)
      index && index + 1
    end

    def config_lines
      Files.read(path).lines.to_a
    rescue FileProblem
      []
    end

    # A message may also quote values and paths, so only a word that is set in the file counts.
    def line_named_in(message)
      return line_of('certname') if message.start_with?('Certificate names')

      # Such a setting is refused in any section.
      misplaced = message[/\ACannot set (\w+) settings/, 1]
      return first_line { |line| line[/\A\s*(\w+)\s*=/, 1] == misplaced } if misplaced

      words = message.scan(/\w+/).sort_by { |word| -word.size }
      words.map { |word| Puppet.settings.include?(word.to_sym) && line_of(word) }.find { |line| line }
    end

    def route(host, port)
      { 'host' => host.to_s, 'port' => port.to_i }
    end

    def port
      self['serverport'] || self['masterport']
    end

    def listed
      (self['server_list'] || []).map { |host, own_port| route(host, own_port || port) }
    end

    def by_dns(service)
      return [] if !self['use_srv_records'] || self['srv_domain'].to_s.empty?

      require 'resolv'
      records = Resolv::DNS.new.getresources("#{service}.#{self['srv_domain']}", Resolv::DNS::Resource::IN::SRV)
      records.sort_by(&:priority).map { |record| route(record.target, record.port) }
    end

    def old_proxy_rules
      require 'puppet/util/http_proxy'
      Puppet::Util::HttpProxy
    end
  end
end
