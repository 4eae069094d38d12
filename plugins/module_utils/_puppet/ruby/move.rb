# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# What a move to another server needs to know: how that server answers, and where puppet.conf names the old one.

module NodeCert
  # The settings that say where the agent goes, and whom it trusts there.
  ROUTING = %w[
    server server_list serverport masterport ca_server ca_port report_server report_port use_srv_records ca_fingerprint
  ].freeze

  # A server of another CA would refuse the node's certificate, so it is not shown.
  class AnonymousEvidence < Evidence
    def goals
      quarantine['goals']
    end

    private

    def attempt(route, &first_request)
      handshake, answer = try(session_to(route, nil), &first_request)
      [handshake.merge('client_certificate' => 'not_sent'), answer]
    end
  end

  class Destination
    SEEN = %w[ca_handshake server_handshake authority proof crl].freeze
    PATH_PARAMETERS = %w[path name target incl].freeze

    # `config` is the evidence about the configuration.
    def initialize(settings, config, order)
      @settings = settings
      @config = config
      @order = order
    end

    # Nil unless the operator asks for a move, or one was cut short.
    def examine
      asked = @order['destination'] || begun
      return nil unless asked && @order['authority']

      seen = look(asked['server'], asked['server'])
      ca = asked['server']
      ca, seen = separate_ca(asked) || [ca, seen] if seen['authority'] && !seen['authority']['bundle']['certificates']
      { 'server' => asked['server'], 'ca' => ca, 'seen' => seen, 'path' => @settings.path, 'entries' => entries,
        'flags' => @order['launch']['command_line'].select { |name, _value| ROUTING.include?(name) },
        'followers' => Hash[followers(Settings::AS_WRITTEN + ['node_name_value']).map { |name| [name, @settings[name].to_s] }],
        'managed_by' => managing_resources, 'filetimeout' => @settings['filetimeout'].to_i, 'has_daemon' => false }
    end

    private

    def begun
      goal = AnonymousEvidence.new(@settings, @config, @order).goals.last
      goal && goal['destination']
    end

    def look(server, ca)
      config = @config.merge('server_routes' => [server], 'ca_routes' => [ca])
      AnonymousEvidence.new(@settings, config, @order).gather.select { |name, _value| SEEN.include?(name) }
    end

    # A compiler has no CA service. Its CA is the one that has issued its certificate.
    def separate_ca(asked)
      (@config['ca_routes'] + [asked['ca']] - [nil, asked['server']]).uniq.each do |ca|
        seen = look(asked['server'], ca)
        bundle = seen['authority'] && seen['authority']['bundle']['certificates']
        leaf = seen['server_handshake']['certificates'].first
        return [ca, seen] if leaf && bundle && bundle.any? { |each| issued?(each, leaf) }
      end
      nil
    end

    def issued?(issuer, leaf)
      Pem.decode_certificate(leaf).verify(Pem.decode_certificate(issuer).public_key)
    rescue OpenSSL::X509::CertificateError
      false
    end

    # Of a repeated setting, only the first in its section counts.
    def entries
      section = 'main'
      found = NodeCert.as_text(Files.read_if_there(@settings.path).to_s).lines.map do |line|
        section = line[/\A\s*\[(\w+)\]/, 1] || section
        name, value = line.strip.split(/\s*=\s*/, 2)
        { 'section' => section, 'name' => name, 'value' => value.gsub(/\A["']|["']\z/, '') } if value && ROUTING.include?(name)
      end
      found.compact.uniq { |entry| entry.values_at('section', 'name') }
    end

    # The settings through which the agent's name or files would change with its server, as `ssldir = /ssl/$server`.
    def followers(names)
      names.flat_map do |name|
        routing, others = @settings.variables_in(name).partition { |variable| ROUTING.include?(variable) }
        (routing.empty? ? [] : [name]) + followers(others)
      end
    end

    # The resources of the cached catalog that would write one of these settings.
    def managing_resources
      text = Files.read(File.join(@settings['client_datadir'], 'catalog', "#{@settings.node_name}.json"), Files::CRL_LIMIT)
      catalog = JSON.parse(NodeCert.as_text(text))
      resources = (catalog['data'] || catalog)['resources'] || []
      resources.select { |each| manages?(each['title'], each['parameters'] || {}) }.map { |each| "#{each['type']}[#{each['title']}]" }
    rescue FileProblem, JSON::ParserError
      []
    end

    def manages?(title, parameters)
      return ROUTING.include?($1) if (parameters['command'] || title).to_s =~ /puppet\S* config set (?:--section[ =]\w+ )?(\w+)/
      return false if parameters['setting'] && !ROUTING.include?(parameters['setting'])
      # Augeas needs no `incl`, but may name the file by its place in the tree.
      return true if parameters.values_at('context', 'changes').join(' ').include?("/files#{@settings.path}")
      # A file that only has its owner or mode managed keeps its content.
      return false if (parameters.keys & %w[content source setting line changes]).empty?

      [title, *parameters.values_at(*PATH_PARAMETERS)].any? { |path| path.to_s.tr('\\', '/').casecmp(@settings.path.tr('\\', '/')) == 0 }
    end
  end
end
