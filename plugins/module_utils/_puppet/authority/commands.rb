# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# The commands of renew_authority, on a CA host, a compiler or a PuppetDB host.

module NodeCert
  # The server reads [server] where the agent reads [agent].
  class ServerSettings < Settings
    AGENTS = %w[hostcert localcacert hostcrl].freeze

    attr_reader :agents

    def initialize(launch)
      super
      @agents = Hash[AGENTS.map { |name| [name, self[name]] }]
      Puppet.settings.preferred_run_mode = Puppet.version.to_i >= 7 ? 'server' : 'master'
    end
  end

  # The public part of every file that the services read, and of the CA's, and what each service presents.
  class Survey
    DEFAULTS = { 'cert' => 'hostcert', 'key' => 'hostprivkey', 'bundle' => 'localcacert', 'crl' => 'hostcrl' }.freeze
    GREETING_SECONDS = 10

    def initialize(order)
      @settings = ServerSettings.new(order['launch'])
      @order = order
    end

    def gather
      ca = @order['may_be_ca'] ? describe_ca : nil
      services = @order['services'].select { |service| service['name'] != 'puppetserver' || ca || !@order['may_be_ca'] }
      services = services.map { |service| completed(service) }
      files = {}
      { 'cert' => :certificates, 'bundle' => :certificates, 'crl' => :crls }.each do |role, reader|
        paths = services.map { |service| service[role] } + [real(@settings.agents[DEFAULTS[role]])]
        files["#{role}s"] = paths.uniq.map { |path| send(reader, path) }
      end
      files.merge('ca' => ca, 'services' => services, 'keys' => services.map { |service| key(service['key']) },
                  'version' => Puppet.version, 'revocation' => @settings.revocation)
    end

    private

    def completed(service)
      paths = Hash[DEFAULTS.map { |role, setting| [role, real(service[role] || @settings[setting])] }]
      port = @settings['serverport'] || @settings['masterport']
      ports = service['ports'].empty? || service['ports'].include?(port.to_i) ? [port.to_i] : service['ports']
      paths.merge('name' => service['name'], 'host' => service['host'], 'port' => ports.first,
                  'presents' => presented(service['host'], ports.first))
    end

    # The certificate with which the service runs. It shows that even if it then refuses a client that has none.
    def presented(host, port)
      seen = nil
      context = OpenSSL::SSL::SSLContext.new
      context.verify_callback = lambda do |_is_valid, store|
        seen ||= Pem.base64(store.chain.first.to_der)
        true
      end
      Timeout.timeout(GREETING_SECONDS) do
        TCPSocket.open(host, port) { |socket| OpenSSL::SSL::SSLSocket.new(socket, context).connect }
      end
      seen
    rescue OpenSSL::SSL::SSLError, SystemCallError, SocketError, IOError, Timeout::Error
      seen
    end

    def describe_ca
      return nil unless %w[cacert cakey].any? { |name| File.exist?(@settings[name]) }

      infra_crl = File.join(@settings['cadir'], 'infra_crl.pem')
      crl_paths = [@settings['cacrl']] + [infra_crl].select { |path| File.exist?(path) }
      {
        'bundle' => certificates(real(@settings['cacert'])),
        'key' => key(real(@settings['cakey'])),
        'root_key' => key(real(File.join(@settings['cadir'], 'root_key.pem'))),
        'crls' => crl_paths.map { |path| crls(real(path)) },
        'serial' => Files.examine(in_real_folder('serial'), 'next') { |text| serial(text) },
        'inventory' => in_real_folder('cert_inventory'),
        'signed' => real(@settings['signeddir'])
      }
    end

    def certificates(path)
      Files.examine(path, 'certificates') { |text| Blocks.all(text, 'CERTIFICATE').map { |each| Pem.base64(each.to_der) } }
    end

    def crls(path)
      Files.examine(path, 'crls', Files::CRL_LIMIT) do |text|
        Blocks.all(text, 'X509 CRL').map { |crl| Pem.crl_summary(crl, crl.revoked.map { |each| each.serial.to_i.to_s(16) }) }
      end
    end

    def key(path)
      Files.examine(path, 'sha256') { |text| Pem.key_sha256(Pem.key(text, nil)) }
    end

    def serial(text)
      text.strip =~ /\A\h+\z/ ? text.hex : Pem.damaged('it holds no hexadecimal number')
    end

    # A link stays, and the file that it leads to is renewed.
    def real(path)
      File.exist?(path) ? File.realpath(path) : path
    end

    def in_real_folder(setting)
      File.join(real(File.dirname(@settings[setting])), File.basename(@settings[setting]))
    end
  end

  # What an agent makes of a service's files, and of the service itself.
  class ServiceProof
    def initialize(service, order)
      require 'puppet'
      require 'net/http'
      @service = service
      @order = order
    end

    # `staged` has the files that are not in place yet, by the path that they are meant for.
    def context(staged = {})
      text = lambda { |role| Files.read_if_there(staged[@service[role]] || @service[role], Files::CRL_LIMIT) }
      crls = text.call('crl')
      Puppet::SSL::SSLProvider.new.create_context(
        :cacerts => Pem.certificates(text.call('bundle')),
        :crls => crls ? Pem.crls(crls) : [],
        :private_key => Pem.key(text.call('key'), nil), :client_cert => Pem.certificates(text.call('cert')).first,
        # Puppet takes nil for its default, which asks for every CRL.
        :revocation => crls && @order['revocation'] != 'false' ? @order['revocation'].to_sym : false
      )
    rescue Puppet::Error => e
      raise Refusal, "Puppet's library refuses the new files of #{@service['name']}: #{e.message}."
    end

    # Waits until the service answers, with the certificate that is in its file.
    def await(deadline)
      verifier = @order['verify'] ? Puppet::SSL::Verifier.new(@service['known_as'], context) : nil
      while (problem = ask(verifier))
        raise Refusal, "#{@service['name']} on port #{@service['port']} #{problem}." if Time.now > deadline

        sleep 0.3
      end
    end

    private

    # The agent's own route may lead to a load balancer, so this connects to the host itself.
    def ask(verifier)
      certificate = Pem.certificates(Files.read(@service['cert'])).first
      http = Net::HTTP.new(@service['known_as'], @service['port'], nil)
      http.ipaddr = @service['host']
      http.use_ssl = true
      http.open_timeout = http.read_timeout = @order['timeout']
      http.cert = certificate
      http.key = Pem.key(Files.read(@service['key']), nil)
      verifier ? verifier.setup_connection(http) : http.verify_mode = OpenSSL::SSL::VERIFY_NONE
      http.start do
        next "presents another certificate than #{@service['cert']}" unless http.peer_cert.to_der == certificate.to_der

        answer = http.get('/status/v1/simple')
        "answers HTTP #{answer.code} (#{answer.body.to_s[0, 100]})" if answer.code.to_i >= 500 && @service['must_run']
      end
    rescue OpenSSL::SSL::SSLError => e
      refusal = e.message[/certificate verify failed.*|alert .*/]
      return "fails the handshake (#{e.message})" unless refusal
      # With the old files a service may well refuse its own certificate, and is up all the same.
      return nil unless verifier

      raise Refusal, "An agent's handshake with #{@service['name']} fails: #{refusal}."
    rescue SystemCallError, IOError, Timeout::Error, Net::HTTPBadResponse => e
      "does not answer (#{e.message})"
    end
  end

  class Commands
    def survey
      Survey.new(@order).gather
    end

    def renew_certificate
      old = Pem.certificates(@order['certificate']).first
      { 'certificate' => signer_of(@order['signer']).renew(old, @order['dates'], @order['serial']).to_pem }
    end

    # Writes `target`: the file `source`, with the CRL of each signer signed anew. No entry of `displaced` is lost.
    def renew_crls
      displaced = @order['displaced'].flat_map { |path| Pem.crls(Files.read(path, Files::CRL_LIMIT)) }
      signers = @order['signers'].map { |each| [signer_of(each), each['dates']] }
      text = Blocks.replace(Files.read(@order['source'], Files::CRL_LIMIT), 'X509 CRL') do |crl|
        signer, dates = signers.find { |each, _dates| each.issued?(crl) }
        next nil unless signer

        others = displaced.select { |other| signer.issued?(other) }
        next nil unless dates || Signer.lacking(crl, others).any?

        dates ||= [crl.last_update.to_i, crl.next_update.to_i]
        # It is no older than the revocations that it lists.
        signer.renew_crl(crl, others, [[dates.first, [crl.last_update, Time.now].min.to_i].max, dates.last])
      end
      write(@order['target'], text)
      {}
    end

    # Writes each of the `staged` files: the present one, with what is current in the place of what is outdated.
    def assemble
      cas = Pem.certificates(@order['bundle'])
      crls = Pem.crls(Files.read(@order['crls'], Files::CRL_LIMIT))
      @order['staged'].each do |path, staged|
        text = Blocks.replace(Files.read(path, Files::CRL_LIMIT), 'CERTIFICATE') { |old| successor_of(old, cas) }
        text = Blocks.replace(text, 'X509 CRL') do |old|
          issuer = cas.find { |ca| Signer.issued?(ca, old) }
          issuer && crls.select { |crl| Signer.issued?(issuer, crl) }.max_by(&:last_update)
        end
        write(staged, text)
      end
      @order['services'].each { |service| ServiceProof.new(service, @order).context(@order['staged']) } if @order['verify']
      {}
    end

    def await_service
      ServiceProof.new(@order['service'], @order).await(Time.now + @order['seconds'])
      {}
    end

    private

    def signer_of(signer)
      Signer.new(Pem.certificates(signer['certificate']).first, signer['key'])
    end

    def successor_of(old, cas)
      named = @order['successors'][Pem.sha256(old.to_der)]
      return Pem.certificates(named).first if named

      same = cas.select { |ca| ca.subject.cmp(old.subject) == 0 && ca.public_key.to_der == old.public_key.to_der }
      same.select { |ca| ca.not_after > old.not_after }.max_by(&:not_after)
    end

    def write(path, text)
      File.open(path, 'wb', 0o600) { |file| file.write(text) }
    end
  end
end
