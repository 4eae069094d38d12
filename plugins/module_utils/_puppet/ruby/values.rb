# Copyright (c) 2026, nodecert.enrolment maintainers
# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

# The values that Puppet parses, and with which no run can succeed.

module NodeCert
  class Values
    HOST = /\A([\w.-]+|\[?[\h:.]*:[\h.]*:[\h:.]*\]?)\z/
    NO_HOST = 'must be a host name alone: no https://, no port, and no comment on its line'.freeze
    # Puppet makes the parents of these folders too. A repair does so for the ssldir.
    MADE_WITH_PARENTS = %w[confdir vardir logdir codedir ssldir].freeze
    # What the agent's service finds, although the login's PATH may lack it.
    SERVICE_PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/snap/bin:/opt/puppetlabs/bin'.freeze
    # The program of a command, where it is plain to see. On Windows, a path may go on after a space.
    POSIX_PROGRAM = %r{\A(/[\w./-]+|\w[\w.-]*)(?=\z| [\w ./=-]*\z)}
    WINDOWS_PROGRAM = %r{\A((?:[a-z]:)?[\\/][\w.\\/-]+\.(?:exe|com|bat|cmd)|\w[\w.-]*)(?=\z| )}i
    TERMINI = { 'catalog_terminus' => :catalog, 'catalog_cache_terminus' => :catalog, 'facts_terminus' => :facts }.freeze

    def initialize(settings)
      @settings = settings
    end

    # Raises InvalidConfig for the first. No value is quoted that could hold a password.
    def check
      check_server
      check_proxy
      check_connection
      check_commands
      check_termini
      check_routes
      check_folders
    end

    private

    def refuse(name, problem)
      raise InvalidConfig.new("#{name} #{problem}", @settings.line_of(name))
    end

    def check_server
      require_server_setting
      return if @settings['use_srv_records']

      listed = @settings['server_list'] || []
      if listed.empty?
        refuse('server', NO_HOST) unless host?(@settings['server'].to_s)
        check_port
      else
        # Only older agents pass over an entry that they cannot parse.
        tried = @settings.http_client? ? listed.first(1) : listed
        usable = tried.any? { |host, port| host?(host.to_s) && port.to_s =~ /\A\d*\z/ }
        refuse('server_list', 'must be a list of HOST or HOST:PORT, separated by commas') unless usable
      end
    end

    # For a number out of range, Puppet 7 logs an error and takes that log entry for the port.
    def check_port
      name = @settings.set?('serverport') ? 'serverport' : 'masterport'
      port = @settings[name]
      refuse(name, 'needs a number from 0 to 65535') unless port.respond_to?(:to_i) && port.to_i <= 65_535
    end

    def host?(name)
      name =~ HOST && (!@settings.http_client? || URI::HTTPS.build(:host => name))
    rescue URI::Error
      false
    end

    # OpenVox has given up the default. Its library is asked, since the rule depends on the release and on the user.
    def require_server_setting
      return if Puppet.version.to_i < 8 || @settings.set?('server')

      Puppet::HTTP::Service.create_service(nil, nil, :puppet, 'localhost', 8140)
    rescue ArgumentError
      refuse('server', "is not set, and this agent (#{Puppet.version}) needs it even beside server_list or SRV records. " \
                       'Run `puppet config set server HOST --section main`')
    end

    def check_proxy
      return if @settings['use_srv_records'] || ENV['http_proxy'] || ENV['HTTP_PROXY']

      proxies = @settings.server_routes.map { |route| @settings.proxy(route) }
      refuse('http_proxy_host', NO_HOST.sub('https', 'http')) if proxies.all? { |proxy| proxy && proxy.first !~ HOST }
    end

    def check_connection
      %w[http_connect_timeout http_read_timeout].each do |name|
        refuse(name, 'is 0, which leaves the server no time to answer') if @settings.set?(name) && @settings[name] == 0
      end
      check_ciphers
      check_source_address if @settings.set?('sourceaddress')
    end

    def check_ciphers
      @settings.tls_context
    rescue OpenSSL::SSL::SSLError
      refuse('ciphers', "names no cipher that the agent's OpenSSL has")
    end

    def check_source_address
      Addrinfo.tcp(@settings['sourceaddress'], 0).bind.close
    rescue SystemCallError, SocketError
      refuse('sourceaddress', 'is no address of this host')
    end

    def check_commands
      %w[prerun_command postrun_command].each do |name|
        program = @settings[name].to_s[File::ALT_SEPARATOR ? WINDOWS_PROGRAM : POSIX_PROGRAM]
        refuse(name, "runs #{program}, which is missing or not executable") if program && missing?(program)
      end
    end

    # The shell is asked about a bare name, since it may be one of its own commands.
    def missing?(program)
      return missing_on_windows?(program) if File::ALT_SEPARATOR
      return !File.executable?(program) if program.start_with?('/')

      path = [ENV['PATH'], SERVICE_PATH].compact.join(':')
      !system({ 'PATH' => path }, '/bin/sh', '-c', 'command -v "$1"', 'sh', program, :out => File::NULL)
    end

    # Puppet starts it without a shell. Windows then looks in these folders, and adds no extension but .exe.
    def missing_on_windows?(program)
      folders = [RbConfig::CONFIG['bindir'], "#{ENV['SystemRoot']}/System32", ENV['SystemRoot'].to_s]
      folders += ENV['PATH'].to_s.delete('"').split(';')
      folders.product([program, "#{program}.exe"]).none? { |folder, name| File.file?(File.absolute_path(name, folder)) }
    end

    def check_termini
      TERMINI.each do |name, indirection|
        terminus = @settings.set?(name) && @settings[name]
        next if !terminus || terminus.to_s.empty? || Puppet::Indirector::Terminus.terminus_class(indirection, terminus)

        refuse(name, "is #{terminus}, which is not installed")
      end
    end

    def check_routes
      path = @settings['route_file']
      return if Puppet.version.to_i < 5 || !Files.read_if_there(path)

      require 'puppet/application_support'
      begin
        Puppet::ApplicationSupport.configure_indirector_routes('agent')
      rescue StandardError => e
        refuse('route_file', "is #{path}, which stops every run: #{e.is_a?(NameError) ? 'it holds no routes' : e.message[0, 300]}")
      end
      # The agent sends its facts only if the terminus is the symbol, and from Puppet 7 on it gets no catalog without them.
      return if Puppet.version.to_i < 7

      routes = Puppet::Util::Yaml.safe_load_file(path, [Symbol])
      terminus = %w[agent catalog terminus].reduce(routes) { |section, key| section.is_a?(Hash) ? section[key] : nil }
      return unless terminus == 'rest'

      refuse('route_file', "is #{path}, whose catalog terminus rest keeps the agent from sending its facts. Remove that line")
    end

    # Each run makes the folders that its settings name, but not their parents.
    def check_folders
      made = @settings.folders.values
      parents = MADE_WITH_PARENTS.map { |name| @settings[name] }.compact
      @settings.folders.merge(@settings.written_files).each do |name, path|
        parent = File.dirname(path)
        next if !@settings.set?(name) || MADE_WITH_PARENTS.include?(name) || File.exist?(parent) || made.include?(parent)
        next if parents.any? { |each| each.start_with?("#{parent}/") }

        refuse(name, "lies in #{parent}, which does not exist")
      end
    end
  end
end
