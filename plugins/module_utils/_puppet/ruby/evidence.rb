# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# The evidence about an agent, on every platform. evidence.py has its fields.

module NodeCert
  class Evidence
    MAX_REPLACED = 10
    MAX_OTHER_PAIRS = 20

    # `config` is the evidence about the configuration.
    def initialize(settings, config, order)
      @settings = settings
      @config = config
      @paths = config['settings']
      @order = order
      @password = Files.password(@paths['passfile'])
    end

    def gather
      @evidence = {
        'cert' => certificate_file(@paths['hostcert']),
        'key' => key_file(@paths['hostprivkey']),
        'request' => Files.examine(@paths['hostcsr'], 'request') { |text| Pem.request_summary(text) },
        'bundle' => certificate_file(@paths['localcacert']),
        'ca_handshake' => nil, 'server_handshake' => nil, 'authority' => nil, 'proof' => nil
      }
      @serials = serials(@evidence['cert'], @evidence['bundle'])
      ask_servers if @order['authority']
      crl = Files.examine(@paths['hostcrl'], 'crls', Files::CRL_LIMIT) { |text| Pem.crl_summaries(text, @serials) }
      @evidence.merge('crl' => crl).merge(history)
    end

    private

    def certificate_file(path)
      Files.examine(path, 'certificates') { |text| Pem.encoded_certificates(text) }
    end

    def key_file(path)
      Files.examine(path, 'sha256') { |text| Pem.key_sha256(Pem.key(text, @password)) }
    end

    def serials(*holders)
      encoded = holders.flat_map { |holder| holder['certificates'] || [] }
      encoded.map { |each| Pem.decode_certificate(each).serial.to_i.to_s(16) }
    end

    def ask_servers
      @tried = {}
      ca_handshake, ca = first_that_answers(@config['ca_routes']) { |session| Ca.new(session, @order['dialects']) }
      server_handshake, = first_that_answers(@config['server_routes']) { |session| greet(session) }
      @serials += serials(*[ca_handshake, server_handshake].compact)
      @evidence['ca_handshake'] = ca_handshake
      @evidence['server_handshake'] = server_handshake unless server_handshake.equal?(ca_handshake)
      @evidence['authority'] = ca && record(ca)
      return unless server_handshake && server_handshake['client_certificate'] == 'accepted'

      @evidence['proof'] = prove(server_handshake, ca ? ca.dialect : @order['dialects']['current'])
    end

    def first_that_answers(routes)
      outcomes = routes.map do |route|
        outcome = @tried[route] ||= attempt(route) do |session|
          # With a server_list, the agent passes over a server that is starting or stopping.
          status = routes.size > 1 ? greet(session) : 200
          raise ConnectionProblem.new('http', 'unavailable', "its status is HTTP #{status}") if status >= 500

          yield session
        end
        return outcome unless outcome.first['reason']

        outcome
      end
      outcomes.first
    end

    def greet(session)
      session.request('GET', '/status/v1/simple', 'Accept' => '*/*').status
    end

    # With the agent's certificate, and again without when that fails.
    def attempt(route, &first_request)
      client = credential ? 'accepted' : 'not_sent'
      client = 'not_loaded' if !credential && @evidence['cert']['certificates'] && @evidence['key']['sha256']
      handshake, answer = try(session_to(route, credential), &first_request)
      if client == 'accepted' && handshake['reason']
        client = 'not_sent'
        anonymous = try(session_to(route, nil), &first_request) if %w[alert closed reset].include?(handshake['reason'])
        handshake, answer, client = anonymous + ['refused'] if anonymous && !anonymous.first['reason']
      end
      [handshake.merge('client_certificate' => client), answer]
    end

    def try(session)
      outcome = { 'stage' => 'complete', 'reason' => nil, 'detail' => nil }
      begin
        answer = yield session
      rescue ConnectionProblem => e
        outcome = { 'stage' => e.stage, 'reason' => e.reason, 'detail' => e.message }
      end
      peer = { 'proxy' => session.proxy && session.proxy.first(2).join(':'), 'protocol' => session.protocol }
      [session.route.merge(peer).merge(outcome).merge('certificates' => session.chain), answer]
    end

    def credential
      return nil unless @evidence['cert']['certificates'] && @evidence['key']['sha256']

      # As the agent does it. Our own reading forgives more, such as an indented file.
      certificate = OpenSSL::X509::Certificate.new(Files.read(@paths['hostcert']))
      key = Pem.key(Files.read(@paths['hostprivkey']), @password)
      certificate.check_private_key(key) ? { :certificate => certificate, :key => key } : nil
    rescue OpenSSL::X509::CertificateError
      nil
    end

    def session_to(route, credential)
      Session.new(route, @order['timeout'], (credential || {}).merge(:proxy => @settings.proxy(route)))
    end

    def record(ca)
      held = ca.certificate(@paths['certname'])
      # A CA that holds this very certificate has no request that matters, and a healthy node saves a call.
      settled = held['certificates'] && held['certificates'] == (@evidence['cert']['certificates'] || []).first(1)
      request = settled ? { 'state' => 'missing', 'problem' => nil, 'request' => nil } : ca.request(@paths['certname'])
      @serials += serials(held)
      { 'time' => ca.time, 'bundle' => ca.bundle, 'certificate' => held, 'request' => request,
        'crl' => ca.crl(@serials), 'is_ruby_master' => ca.dialect != @order['dialects']['current'] }
    end

    def prove(handshake, dialect)
      session = session_to({ 'host' => handshake['host'], 'port' => handshake['port'] }, credential)
      path = NodeCert.request_path(dialect['proof_path'], @paths['node_name'], @paths['environment'])
      reply = session.request('GET', path, { 'Accept' => dialect['proof_type'] }, '', Files::CRL_LIMIT)
      reply.status == 200 && !NodeCert.node_record?(dialect, reply.body) ? nil : reply.status
    rescue ConnectionProblem
      nil
    end

    def history
      ca_key = File.join(@paths['ssldir'], 'ca', 'ca_key.pem')
      {
        'disabled' => disabled_reason, 'infrastructure' => File.exist?(ca_key) ? [ca_key] : [],
        'quarantine' => quarantine, 'other_pairs' => other_pairs, 'keys_elsewhere' => keys_elsewhere,
        'last_run_age' => LastRun.new(@settings).age,
        'unwritable' => Writing.obstacles(@config['written_paths'], @settings.folders.values, @paths['hostprivkey'])
      }
    end

    def disabled_reason
      path = @paths['agent_disabled_lockfile']
      File.exist?(path) ? (Files.read_json(path)['disabled_message'] || 'no reason given').to_s[0, 200] : nil
    end

    def quarantine
      root = File.join(File.dirname(@paths['ssldir']), 'nodecert-quarantine')
      dated = Files.list(root).grep(/\A\d/).map { |name| File.join(root, name) }
      folders, others = dated.partition { |folder| unfinished?(folder) }
      {
        'holder' => Files.read_json(File.join(root, 'lease.json'))['holder'],
        'unfinished' => folders.last,
        'certificates' => previous_certificates(folders),
        'staged_keys' => keys_in(folders.map { |folder| "#{folder}/new-key.pem" }),
        'tickets' => folders.map { |folder| Files.read_json("#{folder}/ticket.json") }.reject(&:empty?),
        'goals' => folders.map { |folder| Files.read_json("#{folder}/manifest.json")['goal'] }.grep(Hash),
        'replaced' => previous_certificates(others).last(MAX_REPLACED)
      }
    end

    def unfinished?(folder)
      manifest = Files.read_json(File.join(folder, 'manifest.json'))
      manifest['name'] == @paths['certname'] && manifest['finished'] == false
    end

    def previous_certificates(folders)
      folders.flat_map { |each| certificate_file("#{each}/previous-certificate.pem")['certificates'] || [] }
    end

    def keys_in(paths)
      Hash[paths.map { |path| [key_file(path)['sha256'], path] }.select(&:first)]
    end

    def other_pairs
      key_folder, own = File.split(@paths['hostprivkey'])
      names = (Files.list(key_folder).grep(/\.pem\z/) - [own]).first(MAX_OTHER_PAIRS)
      pairs = names.map do |name|
        certificates = certificate_file(File.join(File.dirname(@paths['hostcert']), name))['certificates']
        certificates && { 'certificate' => certificates.first, 'key_sha256' => key_file(File.join(key_folder, name))['sha256'] }
      end
      pairs.compact
    end

    def keys_elsewhere
      keys_in(@config['stray_ssldirs'].map { |folder| "#{folder}/private_keys/#{@paths['certname']}.pem" })
    end
  end
end
